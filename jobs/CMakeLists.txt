headroom_library(headroom_protocol
  SOURCES protocol/field_reader.cc protocol/messages.cc protocol/spec.cc
  PUBLIC headroom_sizing nlohmann_json::nlohmann_json)
