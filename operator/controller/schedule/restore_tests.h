#pragma once

// These functions decide when a Schedule tests a dump, and record what the tests have proven. Tests
// run one at a time, and hold no run back. Nothing here does I/O.

#include "operator/controller/schedule/decide.h"

namespace headroom::controller {

// Counts a run's whole dump, and makes its test due if it is the Nth or the last test failed.
void CountForTest(const ScheduleObservation& seen, const Resource& dump, RestoreTests& tests);

// Records the tests that have ended, asks for the active one to be created, and trims the history.
void FollowTests(const ScheduleObservation& seen, ScheduleDecision& decision);

// Makes the test that is due the active one, once no other is.
void StartTest(const ScheduleObservation& seen, ScheduleDecision& decision);

}  // namespace headroom::controller
