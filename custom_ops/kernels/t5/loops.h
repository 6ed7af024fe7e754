// All that layers.cc compiles for one instruction set. Each part builds on those before it.

// clang-format off
#include "kernels/cpu/vector_loops.h"
#include "kernels/t5/float_loops.h"
#include "kernels/t5/projection_loops.h"
#include "kernels/t5/attention_loops.h"
// clang-format on

constexpr Routines kLayerRoutines{prepare_row, multiply_panel, attend_row};
