#pragma once

#include "advisor/evaluate/job.hpp"
#include "advisor/search/request.hpp"

namespace advisor {

// A job and a request, each with what the other implies for it, as a search takes them.
struct Question {
  Job job;
  SearchRequest request;
};
Question question_of(const Job& given, const SearchRequest& asked);

} // namespace advisor
