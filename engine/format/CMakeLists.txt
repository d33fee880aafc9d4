target_sources(headroom_engine PRIVATE
  complete_dump.cc csv_rows.cc definitions.cc delimited_rows.cc dumpling_layout.cc escape.cc
  file_entries.cc foreign_dump.cc foreign_schema.cc layout.cc load_data_statement.cc manifest.cc
  mydumper_layout.cc row_writer.cc scanner.cc shell_layout.cc sql_rows.cc sql_values.cc surveyor.cc
  verify.cc)
