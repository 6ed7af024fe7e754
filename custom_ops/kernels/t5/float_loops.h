// What both layers' loops need beyond cpu/vector_loops.h; included as that is.

using Floats = Lanes<float>::Vector;
constexpr int64_t kLanes = Lanes<float>::kCount;

PADDLE_BEAM_TARGET inline void store(float* to, Floats vector) {
  std::memcpy(to, &vector, sizeof vector);
}

struct Plus {
  template <typename V>
  PADDLE_BEAM_TARGET V operator()(V a, V b) const {
    return a + b;
  }
};

// Exactly zero below -60: a subnormal weight would slow every product that it enters.
PADDLE_BEAM_TARGET inline Floats exp_of_nonpositive(Floats x) {
  using Words = Lanes<uint32_t>::Vector;
  constexpr float kRounder = 12582912;
  const Floats shifted = x * 1.44269504f + kRounder, n = shifted - kRounder;
  const Floats r = x - n * 0.693359375f + n * 2.12194440e-4f;
  Floats series = r * (1.f / 5040) + 1.f / 720;
  for (const float term : {1.f / 120, 1.f / 24, 1.f / 6, 0.5f, 1.f, 1.f})
    series = series * r + term;
  const Floats power = (Floats)(((Words)shifted + 127) << 23);
  return x < -60 ? Floats{} : series * power;
}
