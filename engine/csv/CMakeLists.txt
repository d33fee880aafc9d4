target_sources(headroom_engine PRIVATE survey.cc)
