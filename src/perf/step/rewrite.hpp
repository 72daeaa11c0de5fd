#pragma once

// What a technique has to work with. It leaves a step alone unless the recipe asks for it.

#include "advisor/perf/step/step.hpp"

namespace advisor {

#define ADVISOR_REWRITE(name) void name(Step& step, const ModelDescription& model);
#include "rewrites.inc"
#undef ADVISOR_REWRITE

// Its kernel and its activations, in the recipe's formats.
void add_operator(Step& step, const Operator& op, std::size_t source, bool in_block);

// Of one micro-batch, from one sample's bytes in fp32 and under autocast.
double activation_bytes(const Step& step, const Operator& op, double fp32, double mixed);

} // namespace advisor
