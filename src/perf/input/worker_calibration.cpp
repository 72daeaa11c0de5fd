#include "advisor/perf/input/worker_calibration.hpp"

namespace advisor {

WorkerCalibration read_worker_calibration(const JsonView& /*json*/) { return {}; }

} // namespace advisor
