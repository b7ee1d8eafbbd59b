#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "report/table.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace warpscope::exports {

/// A new SQLite database, filled in one transaction. Methods throw Failure.
class Database {
 public:
  /// Inserts rows into one table. It must not outlive its database.
  class Table {
   public:
    /// `columns` is as in CREATE TABLE.
    Table(Database& database, const std::string& name, const std::string& columns);

    /// A value for each column. Text that is not UTF-8 is made so.
    void insert(std::initializer_list<report::Value> row);

   private:
    Database& database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  };

  /// `path` names an empty file.
  explicit Database(std::string path);

  void commit();

 private:
  void execute(const std::string& sql);
  void check(int status) const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace warpscope::exports
