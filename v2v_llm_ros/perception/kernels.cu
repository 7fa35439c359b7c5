// Pillarisation, scatter, decoding and rotated NMS. cuda_path.py defines the capitalised
// constants; pillars.py, network.py and anchors.py are the readable reference.
// No result depends on the order in which threads run.
#include <cuda_fp16.h>

#define EMPTY 0xffffffffu
#define ALL_LANES 0xffffffffu
#define INF __int_as_float(0x7f800000)

// Row 0 of `cloud` holds the point count and the ground shift; the points follow.
__device__ float4 shuffled_point(const float4* cloud, unsigned rank) {
  float4 head = cloud[0];
  float4 p = cloud[1 + rank * (unsigned long long)SHUFFLE % (unsigned)head.x];
  p.z += head.y;
  return p;
}

// Leaves in each cell's 32 slots the lowest ranks that fall in it, in order.
extern "C" __global__ void pillarise(const float4* cloud, unsigned* slots) {
  unsigned count = (unsigned)cloud[0].x;
  for (unsigned k = blockIdx.x * blockDim.x + threadIdx.x; k < count; k += gridDim.x * blockDim.x) {
    float4 p = shuffled_point(cloud, k);
    if (!(fabsf(p.x) < X_LIMIT && fabsf(p.y) < Y_LIMIT && p.z > Z_MIN && p.z < Z_MAX)) continue;
    if (p.x >= BODY_REAR && p.x <= BODY_FRONT && fabsf(p.y) <= BODY_SIDE) continue;
    int column = min((int)((p.x + X_LIMIT) / PILLAR), COLUMNS - 1);
    int row = min((int)((p.y + Y_LIMIT) / PILLAR), ROWS - 1);
    unsigned* cell = slots + (row * COLUMNS + column) * 32;
    unsigned rank = k;
    for (int slot = 0; slot < 32 && rank != EMPTY; slot++) {
      if (__ldcg(cell + slot) < rank) continue;  // slots only ever fall
      rank = max(rank, atomicMin(cell + slot, rank));
    }
  }
}

// One warp a cell: encodes its points onto the canvas, and empties its slots for the next sweep.
extern "C" __global__ void scatter(const float4* cloud, unsigned* slots, const float* weight,
                                   const float* bias, CANVAS_TYPE* canvas, float* heights,
                                   int* points_used) {
  int cell = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (cell >= ROWS * COLUMNS) return;
  unsigned rank = slots[cell * 32 + lane];
  int count = __popc(__ballot_sync(ALL_LANES, rank != EMPTY));
  float4 p = make_float4(0, 0, 0, 0);
  if (rank != EMPTY) {
    p = shuffled_point(cloud, rank);
    slots[cell * 32 + lane] = EMPTY;
  }
  float low = INF, high = -INF, origin[6] = {0, 0, 0};
  for (int i = 0; i < count; i++) {
    float z = __shfl_sync(ALL_LANES, p.z, i);
    origin[0] += __shfl_sync(ALL_LANES, p.x, i);
    origin[1] += __shfl_sync(ALL_LANES, p.y, i);
    origin[2] += z;
    low = fminf(low, z);
    high = fmaxf(high, z);
  }
  for (int axis = 0; axis < 3; axis++) origin[axis] /= max(count, 1);
  origin[3] = (cell % COLUMNS + 0.5f) * PILLAR - X_LIMIT;
  origin[4] = (cell / COLUMNS + 0.5f) * PILLAR - Y_LIMIT;
  origin[5] = (Z_MIN + Z_MAX) / 2;
  for (int channel = lane; channel < WIDTH; channel += 32) {
    const float* w = weight + channel * 10;
    float best = count > 0 && count < 32 ? fmaxf(bias[channel], 0) : 0;
    for (int i = 0; i < count; i++) {
      float xyz[3] = {__shfl_sync(ALL_LANES, p.x, i), __shfl_sync(ALL_LANES, p.y, i),
                      __shfl_sync(ALL_LANES, p.z, i)};
      float value = bias[channel] + w[3] * __shfl_sync(ALL_LANES, p.w, i);
      for (int a = 0; a < 3; a++)
        value += w[a] * xyz[a] + w[4 + a] * (xyz[a] - origin[a]) + w[7 + a] * (xyz[a] - origin[3 + a]);
      best = fmaxf(best, value);
    }
    canvas[cell * WIDTH + channel] = (CANVAS_TYPE)best;
  }
  if (lane == 0) {
    heights[cell] = low;
    heights[ROWS * COLUMNS + cell] = high;
    if (count) atomicAdd(points_used, count);
  }
}

__device__ float sigmoid(float x) { return 1 / (1 + expf(-x)); }

// Lists, in any order, the anchors worth decoding.
extern "C" __global__ void shortlist(const float* logits, const float* anchors, int* listed, int* count) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= MAP_ROWS * MAP_COLUMNS * ANCHORS || !(sigmoid(logits[index]) > PEAK_SCORE)) return;
  if (PEAKS_ONLY) {
    int row = index / ANCHORS / MAP_COLUMNS, column = index / ANCHORS % MAP_COLUMNS;
    for (int r = max(row - 1, 0); r <= min(row + 1, MAP_ROWS - 1); r++)
      for (int c = max(column - 1, 0); c <= min(column + 1, MAP_COLUMNS - 1); c++)
        for (int a = 0; a < ANCHORS; a++)
          if (anchors[a * 8 + 7] == anchors[index * 8 + 7] &&
              logits[(r * MAP_COLUMNS + c) * ANCHORS + a] > logits[index]) return;
  }
  listed[atomicAdd(count, 1)] = index;
}

// One warp a listed anchor: ranks it by score, and decodes it into that row of `rows`.
extern "C" __global__ void decode(const float* logits, const float* offsets, const float* anchors,
                                  const int* listed, const int* count, float* rows) {
  int lane = threadIdx.x % 32, warps = gridDim.x * blockDim.x / 32;
  for (int k = (blockIdx.x * blockDim.x + threadIdx.x) / 32; k < *count; k += warps) {
    int index = listed[k], rank = 0;
    for (int j = lane; j < *count; j += 32) {
      int other = listed[j];
      rank += logits[other] > logits[index] || (logits[other] == logits[index] && other < index);
    }
    for (int step = 16; step; step /= 2) rank += __shfl_xor_sync(ALL_LANES, rank, step);
    if (lane || rank >= MAX_CANDIDATES) continue;
    const float *a = anchors + index * 8, *d = offsets + index * 7;
    float *row = rows + rank * 9, diagonal = hypotf(a[3], a[4]);
    for (int i = 0; i < 3; i++) {
      row[i] = a[i] + d[i] * (i < 2 ? diagonal : a[5]);
      row[3 + i] = a[3 + i] * expf(fminf(d[5 - i], MAX_LOG_SIZE));
    }
    row[6] = a[6] + d[6];
    row[7] = sigmoid(logits[index]);
    row[8] = a[7];
  }
}

// Clips b's footprint against a's four sides, in a's frame (Sutherland-Hodgman).
__device__ float iou(const float* a, const float* b) {
  float dx = b[0] - a[0], dy = b[1] - a[1];
  if (2 * hypotf(dx, dy) >= hypotf(a[3], a[4]) + hypotf(b[3], b[4])) return 0;
  float sin_a, cos_a, sin_b, cos_b, polygon[12][2], clipped[12][2];
  sincosf(a[6], &sin_a, &cos_a);
  sincosf(b[6] - a[6], &sin_b, &cos_b);
  int n = 4;
  for (int i = 0; i < 4; i++) {
    float along = (i < 2 ? 0.5f : -0.5f) * b[3], across = (i == 1 || i == 2 ? 0.5f : -0.5f) * b[4];
    polygon[i][0] = dx * cos_a + dy * sin_a + along * cos_b - across * sin_b;
    polygon[i][1] = dy * cos_a - dx * sin_a + along * sin_b + across * cos_b;
  }
  for (int side = 0; side < 4; side++) {
    int axis = side / 2, m = 0;
    float sign = side % 2 ? -1 : 1, half = a[3 + axis] / 2;
    for (int i = 0; i < n && m < 11; i++) {
      const float *p = polygon[i], *q = polygon[(i + 1) % n];
      float in_p = half - sign * p[axis], in_q = half - sign * q[axis];
      if (in_p >= 0) clipped[m][0] = p[0], clipped[m++][1] = p[1];
      if ((in_p >= 0) != (in_q >= 0)) {
        float t = in_p / (in_p - in_q);
        clipped[m][0] = p[0] + t * (q[0] - p[0]), clipped[m++][1] = p[1] + t * (q[1] - p[1]);
      }
    }
    for (n = 0; n < m; n++) polygon[n][0] = clipped[n][0], polygon[n][1] = clipped[n][1];
  }
  float shared = 0;
  for (int i = 0; i < n; i++)
    shared += (polygon[i][0] * polygon[(i + 1) % n][1] - polygon[i][1] * polygon[(i + 1) % n][0]) / 2;
  return shared / fmaxf(a[3] * a[4] + b[3] * b[4] - shared, 1e-9f);
}

// Bit j of row i's 32 words: does the weaker box j overlap box i? Four blocks of 256 a row.
extern "C" __global__ void clashes(const float* rows, const int* count, unsigned* mask) {
  int i = blockIdx.x / 4, j = blockIdx.x % 4 * 256 + threadIdx.x, n = min(*count, MAX_CANDIDATES);
  if (i >= n) return;
  unsigned word = __ballot_sync(ALL_LANES, j > i && j < n && iou(rows + i * 9, rows + j * 9) > NMS_IOU);
  if (j % 32 == 0) mask[i * 32 + j / 32] = word;
}

// One warp walks the boxes best first, and sets the score of each suppressed or unused row to zero.
extern "C" __global__ void suppress(const unsigned* mask, const int* count, float* rows) {
  int lane = threadIdx.x, n = min(*count, MAX_CANDIDATES);
  unsigned removed = 0;
  for (int word = 0; word * 32 < n; word++) {
    unsigned ahead[32];  // loaded together, to hide the latency
#pragma unroll
    for (int bit = 0; bit < 32; bit++)
      ahead[bit] = word * 32 + bit < n ? mask[(word * 32 + bit) * 32 + lane] : 0;
#pragma unroll
    for (int bit = 0; bit < 32; bit++)
      if (!(__shfl_sync(ALL_LANES, removed, word) >> bit & 1)) removed |= ahead[bit];
  }
  for (int bit = 0, i = lane * 32; bit < 32 && i < MAX_CANDIDATES; bit++, i++)
    if (i >= n || removed >> bit & 1) rows[i * 9 + 7] = 0;
}
