target_sources(headroom_engine PRIVATE
  appendix.cc client.cc fault.cc folder.cc http.cc identity.cc key_sources.cc keyring.cc lease.cc
  listing.cc object_reader.cc object_writer.cc settings.cc signature.cc surroundings.cc url.cc)
