headroom_library(headroom_sizing
  SOURCES base/text.cc sizing/costs.cc sizing/plan.cc sizing/quantity.cc sizing/retry.cc
  PUBLIC fmt::fmt)
