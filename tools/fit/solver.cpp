#include "solver.hpp"

#include "advisor/base/statistics.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <fmt/core.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

namespace advisor::fit {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// An ordinary error. Rows far beyond it count linearly, since some published runs are simply off.
constexpr double noise = 0.1;
constexpr int max_iterations = 25;

} // namespace

void solve(const std::vector<Unknown>& unknowns, const std::vector<double>& row_weights,
           const std::function<double(std::size_t)>& log_error) {
  const auto count = static_cast<Index>(unknowns.size());
  const auto rows = static_cast<Index>(row_weights.size());
  const Eigen::Map<const Eigen::ArrayXd> weights(row_weights.data(), rows);
  VectorXd prior(count);
  VectorXd stiffness(count);
  for (Index k = 0; k < count; ++k) {
    prior[k] = std::log(*unknowns[k].value);
    stiffness[k] = std::pow(unknowns[k].prior_width, -2);
  }
  const auto errors_at = [&](const VectorXd& point) {
    for (Index k = 0; k < count; ++k) {
      *unknowns[k].value = std::exp(point[k]);
    }
    VectorXd errors(rows);
    tbb::parallel_for(Index{0}, rows, [&](Index i) { errors[i] = log_error(i) / noise; });
    return errors;
  };
  const auto loss_of = [&](const VectorXd& point, const VectorXd& errors) {
    return (weights * 2 * ((1 + errors.array().square()).sqrt() - 1)).sum() +
           stiffness.dot((point - prior).cwiseAbs2());
  };

  VectorXd point = prior;
  VectorXd errors = errors_at(point);
  double damping = 1;
  MatrixXd jacobian(rows, count);
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    constexpr double step = 1e-5;
    // Most constants touch few rows. Which ones can change, as a kernel crosses from roof to roof.
    const bool every_row = iteration % 5 == 0;
    errors_at(point);
    for (Index k = 0; k < count; ++k) {
      *unknowns[k].value = std::exp(point[k] + step);
      tbb::parallel_for(Index{0}, rows, [&](Index i) {
        if (every_row || jacobian(i, k) != 0) {
          jacobian(i, k) = (log_error(i) / noise - errors[i]) / step;
        }
      });
      *unknowns[k].value = std::exp(point[k]);
    }
    const VectorXd robust = weights / (1 + errors.array().square()).sqrt();
    const MatrixXd curvature = jacobian.transpose() * robust.asDiagonal() * jacobian;
    const VectorXd gradient =
        jacobian.transpose() * robust.cwiseProduct(errors) + stiffness.cwiseProduct(point - prior);
    const double before = loss_of(point, errors);
    for (int attempt = 0; attempt < 12; ++attempt, damping *= 5) {
      MatrixXd system = curvature;
      system.diagonal().array() += stiffness.array() + damping;
      const VectorXd trial = point - system.ldlt().solve(gradient);
      if (const VectorXd trial_errors = errors_at(trial); loss_of(trial, trial_errors) < before) {
        point = trial;
        errors = trial_errors;
        damping /= 4;
        break;
      }
    }
    if (loss_of(point, errors) > before * (1 - 1e-3)) {
      break;
    }
  }
  errors_at(point);
}

Spread spread_of(const std::vector<double>& errors) {
  return {std::max(0.0, -quantile(errors, 0.1)), std::max(0.0, quantile(errors, 0.9))};
}

Json report(const std::string& name, const std::vector<double>& errors) {
  std::vector<double> relative;
  relative.reserve(errors.size());
  for (const double error : errors) {
    relative.push_back(std::abs(std::expm1(-error)));
  }
  const double middle = median(relative);
  const double p90 = quantile(relative, 0.9);
  fmt::print("| {} | {} | {:.1f}% | {:.1f}% | {:+.1f}% |\n", name, errors.size(), 100 * middle,
             100 * p90, 100 * std::expm1(-median(errors)));
  return Json::object({{"case", name},
                       {"rows", static_cast<std::int64_t>(errors.size())},
                       {"median_error", rounded(middle)},
                       {"p90_error", rounded(p90)}});
}

bool is_inside(double error, Spread spread) {
  return error >= -spread.below && error <= spread.above;
}

Json report_share(const std::string& name, const std::vector<bool>& hits) {
  const double share =
      static_cast<double>(std::ranges::count(hits, true)) / static_cast<double>(hits.size());
  fmt::print("| {} | {} | {:.0f}% of them | | |\n", name, hits.size(), 100 * share);
  return Json::object({{"case", name},
                       {"rows", static_cast<std::int64_t>(hits.size())},
                       {"share", rounded(share)}});
}

Json to_json(Spread spread) {
  return Json::object({{"below", rounded(spread.below)}, {"above", rounded(spread.above)}});
}

double rounded(double value) { return std::stod(fmt::format("{:.4g}", value)); }

} // namespace advisor::fit
