#pragma once

#include "advisor/base/json.hpp"

namespace advisor {

// How a loader's rate follows the number of its workers.
struct WorkerCalibration {};

WorkerCalibration read_worker_calibration(const JsonView& json);

} // namespace advisor
