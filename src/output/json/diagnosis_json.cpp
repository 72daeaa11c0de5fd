#include "advisor/output/diagnosis.hpp"
#include "records.hpp"

namespace advisor {

Json to_json(const Diagnosis& diagnosis) {
  return Json::object({{"schema_version", schema_version}, {"kind", "diagnosis"}})
      .merge(record_json(diagnosis));
}

} // namespace advisor
