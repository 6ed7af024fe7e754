// Lets an operator whose tensors are small do its work on the host, wherever they live. For CPU
// tensors these functions copy nothing.
#pragma once

#include <vector>

#include "paddle/phi/api/include/tensor.h"

namespace paddle_beam {

// Keeps the LoD, and waits for the copy. Hold the result for as long as its data is read.
inline paddle::Tensor on_place(const paddle::Tensor& tensor, const phi::Place& place) {
  return tensor.place() == place ? tensor : tensor.copy_to(place, /*blocking=*/true);
}

inline std::vector<paddle::Tensor> on_place(std::vector<paddle::Tensor> tensors,
                                            const phi::Place& place) {
  for (paddle::Tensor& tensor : tensors) tensor = on_place(tensor, place);
  return tensors;
}

inline paddle::Tensor on_host(const paddle::Tensor& tensor) {
  return tensor.is_cpu() ? tensor : on_place(tensor, phi::CPUPlace());
}

}  // namespace paddle_beam
