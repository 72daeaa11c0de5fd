#pragma once

// One rank's step under a recipe. It knows no hardware: time is a fold of its kernels and
// collectives over a GPU and its links, and peak memory a fold of its tensors.

#include "advisor/workload/model.hpp"

#include <vector>

namespace advisor {

// `count` equal kernels, for one micro-batch. The figures are those of one forward pass of one.
struct Kernel {
  OperatorKind kind = OperatorKind::other;
  std::size_t source = 0; // its operator's place in the model
  int count = 1;
  NumberFormat format = NumberFormat::fp32; // of its products
  double flops = 0;
  double bytes = 0; // of activations, read and written
  double weight_bytes = 0;
  double elements = 0;
  double outputs = 0; // of a product; each is a sum of `depth` terms, in rows of `width`
  double width = 0;
  double depth = 0;
  bool suits_winograd = false;
  bool has_weights = false;
  bool in_block = false; // or anywhere in a model that has no blocks
  int forwards = 1;
  int backwards = 2;     // the gradients of its inputs and of its weights
  double side_bytes = 0; // of thin products and sums beside it, which memory alone bounds
  int side_products = 0;
};

enum class TensorRole : std::uint8_t { weights, gradients, optimizer, activations };

// Of the last kind only the largest counts, since they are never held together.
enum class Lifetime : std::uint8_t { whole_step, until_backward, one_block, one_kernel };

struct Tensor {
  TensorRole role = TensorRole::activations;
  Lifetime lifetime = Lifetime::whole_step;
  double bytes = 0;
  std::size_t source = 0; // these two are of activations
  bool in_block = false;
};

enum class CollectiveKind : std::uint8_t { all_reduce, all_gather, reduce_scatter };

struct Collective {
  CollectiveKind kind = CollectiveKind::all_reduce;
  double bytes = 0; // of the whole tensor
  int ranks = 1;
  bool once_an_update = false; // and not in each of its accumulated steps
};

struct Step {
  Recipe recipe; // with its batch size and optimizer
  int ranks = 1;
  int accumulation = 1; // steps to one update
  std::vector<Kernel> kernels;
  std::vector<Collective> collectives;
  std::vector<Tensor> tensors;
  double trained_parameters = 0;
  double frozen_parameters = 0;
  double update_bytes = 0;     // that this rank's optimizer reads and writes
  double checkpoint_bytes = 0; // of all ranks: the trained weights and the optimizer's state
};

// With the model's customary batch size and optimizer, where it has none.
Recipe completed(Recipe recipe, const ModelDescription& model);

// A global batch that the ranks' batches do not reach is reached by accumulation.
Step lower(const ModelDescription& model, const Recipe& recipe, int ranks = 1);

} // namespace advisor
