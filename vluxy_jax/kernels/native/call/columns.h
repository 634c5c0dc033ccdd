// The columns of kernels/columns.py, in its order; a test holds the two together. Each list follows its positions.
#pragma once

// clang-format off
#define VLUXY_LISTENER_COLUMNS(X) \
  X(int32_t, channels) X(int32_t, body) X(int32_t, ignore) X(int32_t, focus) X(int32_t, first) X(int32_t, stop) \
  X(float, threshold) X(float, range) X(float, occlusion) X(float, limit) X(float, margin) X(float, outline_margin)

#define VLUXY_SOURCE_COLUMNS(X) \
  X(int32_t, channels) X(int32_t, owner) X(int32_t, part) X(float, gain) X(float, near) X(float, far) X(int32_t, mode)

#define VLUXY_SEGMENT_COLUMNS(X) \
  X(float, margin) X(float, outline_margin) X(float, limit) X(int32_t, body) X(int32_t, part)

#define VLUXY_DECLARE(Value, name) Column<Value> name;
#define VLUXY_COUNT(Value, name) + 1
#define VLUXY_VISIT(Value, name) visit(name);

// Gives a view the columns in a list, their number, and a way to visit each in turn.
#define VLUXY_COLUMNS(LIST) \
  LIST(VLUXY_DECLARE) \
  static constexpr int kColumns = 0 LIST(VLUXY_COUNT); \
  template <class Visit> VLUXY_FN void for_each_column(const Visit& visit) { LIST(VLUXY_VISIT) }
// clang-format on
