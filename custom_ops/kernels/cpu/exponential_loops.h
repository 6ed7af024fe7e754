// The body of VectorRoutines::sum_exponentials. Part of vector_loops.h, so it has no guard either.

// The coefficients of 2^f for f in [-1/2, 1/2], highest power first. The last is exactly 1, so a
// row's sum is never below 1 and no log-probability is above 0.
template <typename T>
constexpr auto power_of_two_series() {
  if constexpr (sizeof(T) == 4) {
    // A minimax fit, with a relative error under 1e-7.
    return std::array<T, 6>{0.00132647274f, 0.00967151297f, 0.0555073375f,
                            0.240222421f,   0.693146978f,   1};
  } else {
    std::array<T, 13> taylor{};
    taylor[12] = 1;
    for (int k = 1; k <= 12; ++k) taylor[12 - k] = taylor[13 - k] * M_LN2 / k;
    return taylor;
  }
}

// exp(x) for x <= 0, and NaN for NaN. It levels off at a value too small to change a sum of 1,
// which keeps clear of subnormal numbers and their slow arithmetic.
template <typename T>
PADDLE_BEAM_TARGET inline typename Lanes<T>::Vector exponential(typename Lanes<T>::Vector x) {
  using Vector = typename Lanes<T>::Vector;
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  // Adding this rounds to a whole number n, and leaves the exponent of 2^n in the lowest bits.
  constexpr T kRounder =
      T(Bits{3} << (kFractionBits - 1)) + std::numeric_limits<T>::max_exponent - 1;
  constexpr auto kSeries = power_of_two_series<T>();

  x = Larger{}(x, Vector{} - T{70}) * T(M_LOG2E);
  const Vector rounded = x + kRounder;
  const Vector fraction = x - (rounded - kRounder);
  Vector series = Vector{} + kSeries[0];
  for (size_t k = 1; k < kSeries.size(); ++k) series = series * fraction + kSeries[k];
  return series * Vector(typename Lanes<Bits>::Vector(rounded) << kFractionBits);
}

// Each block is read from memory for its maximum, and again from the nearest cache for its
// exponentials, which are taken against the largest value so far.
template <typename T>
PADDLE_BEAM_TARGET Exponentials<T> sum_exponentials(const T* values, int64_t width, T* maxima) {
  using Vector = typename Lanes<T>::Vector;
  constexpr int64_t kLanes = Lanes<T>::kCount;
  // Memory would otherwise stand idle while a block's exponentials are taken.
  constexpr uintptr_t kPrefetchBytes = 4096;
  T largest = std::numeric_limits<T>::lowest();
  Vector total{};
  for (int64_t count; (count = std::min(width, kBlock)) > 0;
       width -= count, values += count, ++maxima) {
    *maxima = count == kBlock ? maximum(values, kBlock) : maximum(values, count);
    if (*maxima > largest) {
      total *= exponential<T>(Vector{} + (largest - *maxima));
      largest = *maxima;
    }
    Vector sum{};
    int64_t i = 0;
    for (; i + kLanes <= count; i += kLanes) {
      __builtin_prefetch(reinterpret_cast<void*>(uintptr_t(values + i) + kPrefetchBytes));
      sum += exponential<T>(load(values + i) - largest);
    }
    if (i < count) {
      Vector tail = Vector{} - std::numeric_limits<T>::infinity();
      std::memcpy(&tail, values + i, (count - i) * sizeof(T));
      sum += exponential<T>(tail - largest);
    }
    total += sum;
  }
  T sum = 0;
  for (int lane = 0; lane < kLanes; ++lane) sum += total[lane];
  return {largest, sum};
}
