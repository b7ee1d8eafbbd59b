#include "fake/app/script.hpp"

#include <unistd.h>

#include <cstdlib>
#include <sstream>

namespace fake {
namespace {

void parse(char**& word, std::vector<Step>& steps) {
  while (*word != nullptr) {
    const std::string text = *word++;
    if (text == "}") return;
    if (text == "{") {
      parse(word, steps.back().block);
      continue;
    }
    Step& step = steps.emplace_back();
    std::istringstream parts(text);
    std::getline(parts, step.word, ':');
    for (std::string part; std::getline(parts, part, ':');) step.arguments.push_back(part);
    if (!Vocabulary::all().contains(step.word)) {
      say("there is no word " + step.word);
      std::exit(99);
    }
  }
}

}  // namespace

thread_local std::int64_t loop_counter = 0;

std::string Step::text(std::size_t index, const std::string& otherwise) const {
  std::string given = index < arguments.size() ? arguments[index] : otherwise;
  const std::size_t mark = given.find('#');
  return mark == std::string::npos ? given : given.replace(mark, 1, std::to_string(loop_counter));
}

std::int64_t Step::number(std::size_t index, std::int64_t otherwise) const {
  return index < arguments.size() ? std::int64_t(std::stod(text(index))) : otherwise;
}

void Step::run_block() const {
  for (const Step& step : block) Vocabulary::all().at(step.word)(step);
}

Words& Vocabulary::all() {
  static auto* words = new Words;
  return *words;
}

void say(const std::string& line) {
  if (write(STDOUT_FILENO, (line + "\n").data(), line.size() + 1) < 0) std::_Exit(98);
}

}  // namespace fake

int main(int, char** argv) {  // NOLINT(bugprone-exception-escape): a test may want it to
  static auto* script = new fake::Step;
  fake::parse(++argv, script->block);
  script->run_block();
}
