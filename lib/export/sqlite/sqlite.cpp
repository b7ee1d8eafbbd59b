#include "export/sqlite.hpp"

#include <sys/stat.h>

#include "analysis/unrecorded.hpp"
#include "base/failure.hpp"
#include "base/text.hpp"
#include "export/export_file.hpp"
#include "export/sqlite/tables.hpp"
#include "report/reports.hpp"

namespace warpscope::exports {
namespace {

void write_processes(const analysis::Selection& selection, Database& database, References& refer) {
  Database::Table processes(database, "WARPSCOPE_PROCESSES",
                            "globalPid INTEGER, pid INTEGER, host TEXT, rank INTEGER, "
                            "command TEXT, start INTEGER, end INTEGER, complete INTEGER, "
                            "dropped INTEGER");
  Database::Table devices(database, "WARPSCOPE_DEVICES",
                          "globalPid INTEGER, deviceId INTEGER, name TEXT, uuid TEXT, "
                          "computeMajor INTEGER, computeMinor INTEGER, smCount INTEGER, "
                          "memoryBytes INTEGER");
  Database::Table threads(database, "ThreadNames", "globalTid INTEGER, nameId INTEGER");
  Database::Table pauses(database, "WARPSCOPE_UNRECORDED",
                         "start INTEGER, end INTEGER, globalPid INTEGER");
  const analysis::UnrecordedTime unrecorded(selection.trace());
  for (const Process& process : selection.trace().processes()) {
    if (!selection.includes(process)) continue;
    const Header& header = process.header;
    processes.insert({refer.process(process), header.pid, header.host, header.rank,
                      join(header.command, " "), header.start_ns, process.end_ns,
                      process.complete(), process.dropped()});
    for (const Device& device : process.devices) {
      devices.insert({refer.process(process), device.id, device.name, device.uuid,
                      device.compute_major, device.compute_minor, device.sm_count,
                      device.memory_bytes});
    }
    for (const Span& span : unrecorded.of(process)) {
      pauses.insert({span.start_ns, span.end_ns(), refer.process(process)});
    }
    for (const Label& label : process.labels) {
      if (process.label(LabelKind::kThread, label.id) != &label.name) continue;
      threads.insert({refer.thread(process, label.id), refer.text(label.name)});
    }
  }
}

void write_trace_facts(const analysis::Selection& selection, Database& database) {
  const Trace& trace = selection.trace();
  Database::Table(database, "WARPSCOPE_TRACE", "writer TEXT, originNs INTEGER, complete INTEGER")
      .insert({"Warpscope " WARPSCOPE_VERSION, trace.origin_ns(), trace.complete()});
  Database::Table warnings(database, "WARPSCOPE_WARNINGS", "text TEXT");
  for (const std::string& warning : report::Reports(trace, selection.filter()).warnings(kMemory)) {
    warnings.insert({warning});
  }
}

}  // namespace

void write_sqlite(const analysis::Selection& selection, const std::string& path, bool overwrite) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Failure("cannot write '" + path + "': a database must be an ordinary file");
  }
  open_export(selection.trace(), path, overwrite);
  Database database(path);
  References refer(database, selection);
  write_processes(selection, database, refer);
  write_target_tables(selection, database, refer);
  write_activity_tables(selection, database, refer);
  write_measurement_tables(selection, database, refer);
  write_trace_facts(selection, database);
  database.commit();
}

}  // namespace warpscope::exports
