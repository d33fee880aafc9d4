target_sources(headroom_engine PRIVATE
  checksum.cc codec.cc local_folder.cc packed_file.cc partial_file.cc snappy_frames.cc storage.cc)
add_subdirectory(s3)
