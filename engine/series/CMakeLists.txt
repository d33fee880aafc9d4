target_sources(headroom_engine PRIVATE
  latest.cc local_custody.cc place.cc prune.cc prune_policy.cc s3_custody.cc)
