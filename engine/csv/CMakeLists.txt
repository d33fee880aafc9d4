target_sources(headroom_engine PRIVATE
  cell_reader.cc column_names.cc columns.cc conventions.cc dates.cc decoder.cc file_survey.cc
  header.cc layout.cc numbers.cc rows.cc survey.cc value_reader.cc)
