#pragma once

// One rank's step under a recipe. It knows no hardware: time is a fold of its kernels and
// collectives over a GPU and its links, and peak memory a fold of its tensors.

#include "advisor/workload/model.hpp"

#include <array>
#include <vector>

namespace advisor {

// `count` equal kernels, for one micro-batch. The figures are those of one forward pass of one.
struct Kernel {
  OperatorKind kind = OperatorKind::other;
  std::size_t source = 0;                   // its operator's place in the model
  double count = 1;                         // a pipeline stage has its share of them
  NumberFormat format = NumberFormat::fp32; // of its products
  double flops = 0;
  double bytes = 0; // of activations, read and written
  double weight_bytes = 0;
  double elements = 0;
  double outputs = 0; // of a product; each is a sum of `depth` terms, in rows of `width`
  double width = 0;
  double depth = 0;
  double experts = 0; // among which its rows are divided
  bool suits_winograd = false;
  bool has_weights = false;
  bool in_block = false; // or anywhere in a model that has no blocks
  bool fusable = false;
  bool in_fp8 = false;
  double forwards = 1;
  int backwards = 2;     // the gradients of its inputs and of its weights
  double side_bytes = 0; // of thin products and sums beside it, which memory alone bounds
  double side_products = 0;
  double converted_bytes = 0; // moved in each pass to bring its operands into its format
};

enum class TensorRole : std::uint8_t { weights, gradients, optimizer, activations };

enum class Lifetime : std::uint8_t {
  whole_step,
  until_backward,
  one_block,
  one_kernel,  // only the largest counts, since they are never held together
  at_loss,     // the logits in fp32, of which a loss holds several copies
  in_pipeline, // of the other micro-batches in flight, which the last stage does not have
  end_of_backward,
  after_backward, // built up by it, and freed after the update
  at_update,
  on_host
};

struct Tensor {
  TensorRole role = TensorRole::activations;
  Lifetime lifetime = Lifetime::whole_step;
  double bytes = 0;
  std::size_t source = 0; // these three are of activations
  bool in_block = false;
  bool fusable = false;
};

// What is held while one operator's gradients are computed, beside the model's state.
struct BackwardMoment {
  double activation_bytes = 0; // still kept, or in flight
  double share_done = 0;       // of the weights, those that have their gradients by then
};

// The last goes between a GPU and its own host.
enum class CollectiveKind : std::uint8_t {
  all_reduce,
  all_gather,
  reduce_scatter,
  all_to_all,
  send,
  host_copy
};

// What can run while it does. Only hand-tuned software splits a product to hide the second kind.
enum class Overlap : std::uint8_t { nothing, split_products, backward, whole_pass };

struct Collective {
  CollectiveKind kind = CollectiveKind::all_reduce;
  double bytes = 0; // of the whole tensors, over all of its calls
  int ranks = 1;
  int stride = 1; // between the numbers of its ranks, which says what links it crosses
  double calls = 1;
  Overlap overlap = Overlap::backward;
  bool once_an_update = false; // and not in each of its accumulated steps
};

// Of one part of the model, on one rank, before the replicas share them.
struct Weights {
  double trained = 0; // parameters
  double frozen = 0;
  double frozen_bytes = 0;
};
enum class Part : std::uint8_t { outside_blocks, blocks, experts };

// One micro-batch. The three shares are of a sequence of the full length.
struct Sequences {
  double count = 1;
  double samples = 1;
  double length_share = 1; // on average, padding included
  double square_share = 1; // of its square
  double longest_share = 1;
  // How many times longer the longest among 1, 2, 4... micro-batches is; zeros where all are alike.
  std::array<float, 12> slowest{};
};

// Ranks are numbered by tensor, context, data and pipeline position, the first changing fastest.
struct Ranks {
  int all = 1;
  int per_node = all;
  int accumulation = 1; // micro-batches to one update
};

struct Step {
  Recipe recipe; // with its batch size and optimizer
  bool is_language = false;
  Sequences sequences;
  Ranks ranks;
  std::vector<Kernel> kernels;
  std::vector<Collective> collectives;
  std::vector<Tensor> tensors;
  std::vector<BackwardMoment> backward; // those at which memory can peak; none in a language model
  std::array<Weights, 3> weights;
  double blocks = 0;             // on this rank
  double block_input_bytes = 0;  // of them all, for the longest micro-batch
  double trained_parameters = 0; // of the whole model
  double checkpoint_bytes = 0;   // of all ranks: the trained weights and the optimizer's state
  double update_bytes = 0;       // that this rank's optimizer reads and writes on the GPU
  double host_update_bytes = 0;  // and on the host
};

inline Weights& weights_of(Step& step, Part part) {
  return step.weights.at(static_cast<std::size_t>(part));
}

// With the model's customary batch size and optimizer, where it has none.
Recipe completed(Recipe recipe, const ModelDescription& model);

// Lowering has two halves. The first is the forward and backward pass of one micro-batch, which no
// number of replicas changes. The second adds the model's state, and is quick.
Step lower_passes(const ModelDescription& model, const Recipe& recipe);
void add_state(Step& step, Ranks ranks);

// Both, on one node. A global batch that the replicas' batches do not reach is reached by
// accumulation.
Step lower(const ModelDescription& model, const Recipe& recipe, int ranks = 1);

// Without its kernels, and with its tensors summed by kind, so that it is quick to copy.
Step condensed(const Step& step);

} // namespace advisor
