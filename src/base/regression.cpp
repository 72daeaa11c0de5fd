#include "advisor/base/regression.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace advisor {

LinearFit fit_linear(const std::vector<std::vector<double>>& features,
                     const std::vector<double>& values) {
  const auto rows = static_cast<Eigen::Index>(values.size());
  const auto columns = static_cast<Eigen::Index>(features.at(0).size());
  Eigen::MatrixXd x(rows, columns);
  for (Eigen::Index i = 0; i < rows; ++i) {
    x.row(i) = Eigen::Map<const Eigen::RowVectorXd>(features.at(i).data(), columns);
  }
  const Eigen::Map<const Eigen::VectorXd> y(values.data(), rows);

  // Centred, in units of each feature's size, and with a faint ridge: features that are constant
  // or move together then get small slopes rather than huge opposite ones.
  const Eigen::RowVectorXd means = x.colwise().mean();
  const Eigen::RowVectorXd scales = x.cwiseAbs().colwise().mean().cwiseMax(1e-30);
  x = (x.rowwise() - means).array().rowwise() / scales.array();
  Eigen::MatrixXd normal = x.transpose() * x;
  normal.diagonal().array() += 1e-6 * static_cast<double>(rows);
  const Eigen::VectorXd centred = y.array() - y.mean();
  const Eigen::VectorXd scaled_slopes = normal.ldlt().solve(x.transpose() * centred);
  const Eigen::VectorXd slopes = scaled_slopes.cwiseQuotient(scales.transpose());

  const auto freedom = static_cast<double>(std::max<Eigen::Index>(rows - columns - 1, 1));
  return {.intercept = y.mean() - means.dot(slopes),
          .slopes = {slopes.begin(), slopes.end()},
          .residual_sd = std::sqrt((centred - x * scaled_slopes).squaredNorm() / freedom)};
}

double value_at(const LinearFit& fit, const std::vector<double>& features) {
  return std::inner_product(fit.slopes.begin(), fit.slopes.end(), features.begin(), fit.intercept);
}

} // namespace advisor
