// A program for the tests to record, which does what its arguments say:
//
//   fake_app push:solve repeat:10 { launch:axpy:64:5000 } pop sync
//
// A word is NAME[:ARGUMENT...], perhaps followed by a block. The *_words.cpp files list them. In an
// argument, # stands for the counter of the innermost `repeat` or `threads`.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace fake {

struct Step {
  std::string word;
  std::vector<std::string> arguments;
  std::vector<Step> block;

  std::string text(std::size_t index, const std::string& otherwise = "") const;
  std::int64_t number(std::size_t index, std::int64_t otherwise = 0) const;
  void run_block() const;
};

extern thread_local std::int64_t loop_counter;

using Words = std::map<std::string, void (*)(const Step&)>;

struct Vocabulary {
  explicit Vocabulary(Words words) { all().merge(words); }
  static Words& all();
};

/// Unbuffered, so that it survives any ending.
void say(const std::string& line);

}  // namespace fake
