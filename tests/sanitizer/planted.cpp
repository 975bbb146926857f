// Vertices with one bug each, and with -DBUG=0 their corrected twins.
// A comment `finds KIND: TEXT` marks the line that the sanitizer must name, and a part of its message.
#include <algorithm>
#include <ipu_memory_intrinsics>
#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>
using namespace poplar;

struct Point {
  char tag;
  int x;
};

// The test gives each vector 12 elements, `index` the values 0 to 11, and the rows 3, 4 and 5 elements.
template <class Base> struct Fields : Base {
  Input<Vector<int>> in, index;
  Input<Vector<float, VectorLayout::ONE_PTR, 8>> floats;
  Input<Vector<unsigned char, VectorLayout::SHORT_SPAN>> bytes;
  Input<int> scalar;
  Vector<Input<Vector<int>>> rows;
  Input<VectorList<int>> list;
  InOut<Vector<int>> both;
  Output<Vector<int>> out;
  Output<Vector<half>> halves;  // Of 11 elements.
  Output<Vector<unsigned char>> flags;
  Output<Vector<Point>> points;
  unsigned n;
};
#define ONE(name) struct name : Fields<Vertex>
#define SIX(name) struct name : Fields<MultiVertex>
#define NOINLINE __attribute__((noinline))

int table[4] = {1, 2, 3, 4}, neighbour[4] = {5, 6, 7, 8};
int total;

ONE(ReadPastEnd) { void compute() {
  for (unsigned i = 0; i < n; ++i)
    out[i] = in[i + BUG];  // finds out-of-bounds: index 12 of field 'in', which has 12 elements
} };
ONE(ReadBeforeStart) { void compute() {
  out[0] = index[int(n) - 12 - BUG];  // finds out-of-bounds: index -1 of field 'index'
} };
ONE(WritePastEnd) { void compute() {
  for (unsigned i = 0; i < n + BUG; ++i)
    out[i] = i;  // finds out-of-bounds: writes index 12 of field 'out'
} };
ONE(WriteIntoAnotherField) { void compute() {
  both[index[11] + 5 * BUG] = 1;  // finds out-of-bounds: of field 'both'
} };
ONE(ReadDecidesBranch) { void compute() {
  int last = in[n - 1 + BUG];  // finds out-of-bounds: decides a branch
  for (int i = 0; i < (last & 3); ++i)
    out[i] = i * last;
} };
ONE(ReadDecidesAddress) { void compute() {
  int at = index[n - 1 + BUG];  // finds out-of-bounds: decides an address
  out[0] = in[at & 7];
} };
ONE(SumPastEnd) { void compute() {
  float sum = 0;
  for (unsigned i = 0; i < n + BUG; ++i)
    sum += floats[i];  // finds out-of-bounds: index 12 of field 'floats'
  halves[0] = sum;
} };
ONE(VectorTail) { void compute() {
  auto *pairs = reinterpret_cast<const float2 *>(&floats[0]);
  float2 sum = {};
  for (unsigned i = 0; i < n / 2 + BUG; ++i)
    sum += ipu::load_postinc(&pairs, 1);  // finds out-of-bounds: of field 'floats'
  out[0] = sum[0] + sum[1];
} };
ONE(BytePastEnd) { void compute() {
  out[0] = bytes[n - 1 + BUG];  // finds out-of-bounds: index 12 of field 'bytes'
} };
ONE(HalfInTheLastWord) { void compute() {
  halves[n - 2 + BUG] = 1;  // finds out-of-bounds: writes index 11 of field 'halves', which has 11
} };
ONE(ScalarAsArray) { void compute() {
  out[0] = (&*scalar)[index[BUG]];  // finds out-of-bounds: index 1 of field 'scalar', which has 1 element
} };
ONE(RowPastEnd) { void compute() {
  out[0] = rows[1][n - 9 + BUG];  // finds out-of-bounds: index 4 of row 1 of field 'rows'
} };
ONE(NoSuchRow) { void compute() {
  out[0] = rows[n - 10 + BUG][0];  // finds out-of-bounds: the list of rows of field 'rows'
} };
ONE(ListRowPastEnd) { void compute() {
  out[0] = list[0][n - 10 + BUG];  // finds out-of-bounds: index 3 of row 0 of field 'list'
} };
ONE(GlobalPastEnd) { void compute() {
  out[0] = table[n - 9 + BUG] + neighbour[index[0]];  // finds out-of-bounds: global 'table'
} };
ONE(CopyTooMuch) { void compute() {
  memcpy(&out[0], &in[1], 4 * (n - 1 + BUG));  // finds out-of-bounds: of field 'in'
} };
ONE(FillTooMuch) { void compute() {
  memset(&flags[1], 7, n - 1 + BUG);  // finds out-of-bounds: index 12 of field 'flags'
} };
ONE(WriteToInput) { void compute() {
  const int *source = BUG ? &in[0] : &both[0];
  const_cast<int *>(source)[2] = n;  // finds out-of-bounds: is an Input
} };
NOINLINE int at(const int *values, int i) {
  return values[i];  // finds out-of-bounds: index 12 of field 'in'
}
ONE(InACallee) { void compute() { out[0] = at(&in[0], n - 1 + BUG); } };
struct OnTheSupervisor : Fields<SupervisorVertex> { __attribute__((target("supervisor"))) void compute() {
  out[n - 1 + BUG] = 1;  // finds out-of-bounds: supervisor
} };

ONE(AccumulateIntoOutput) { void compute() {
  if (!BUG) std::fill(out.begin(), out.end(), 0);
  for (unsigned i = 0; i < n; ++i)
    out[i] += in[i];  // finds uninitialised: from index 1 of field 'out'
} };
ONE(AccumulateIntoHalves) { void compute() {
  if (!BUG) halves[3] = 0;
  halves[n - 9] += floats[0];  // finds uninitialised: reaches index 3 of field 'halves'
} };
ONE(MaximumWithOutput) { void compute() {
  if (!BUG) out[0] = 0;
  out[0] = __builtin_elementwise_max(out[index[0]], in[1]);  // finds uninitialised: field 'out'
} };
ONE(OutputDecidesBranch) { void compute() {
  if (!BUG) out[4] = 2;
  for (int i = 0; i < out[n - 8] % 4; ++i) both[i] = i;  // finds uninitialised: decides a branch
} };
ONE(LocalArray) { void compute() {
  int local[12];
  for (unsigned i = 0; i < n - BUG; ++i) local[index[i]] = in[i];
  out[0] = local[n - 1];  // finds uninitialised: a local array on the stack
} };
ONE(LocalDecidesAddress) { void compute() {
  int local[12];
  local[index[3]] = 1;
  out[0] = in[local[index[3 + BUG]] & 3];  // finds uninitialised: decides an address
} };
NOINLINE int pick(int written, int read) {
  int local[4];
  local[written] = 1;
  return local[read];
}
ONE(LeftByAnEarlierCall) { void compute() {
  both[0] = pick(index[1], index[1]);
  out[0] = pick(index[1 + BUG], index[1]);  // finds uninitialised: a local array on the stack
} };
ONE(HalfOfAWord) { void compute() {
  short local[12];
  local[index[2]] = 5;
  out[0] = local[index[2 + BUG]];  // finds uninitialised: reaches index 0 of field 'out'
} };
ONE(MemberOfAStructure) { void compute() {
  Point local[2];
  local[index[0]].tag = 1, local[index[BUG]].x = 2;
  points[1] = local[index[0]];
  out[0] = points[index[1]].x;  // finds uninitialised: field 'out'
} };
ONE(Accumulators) { void compute() {
  if (!BUG) __builtin_ipu_uput(1 << CSR_W_FP_CLR__ZAACC__SHIFT, CSR_W_FP_CLR__INDEX);
  __builtin_ipu_f32mac(floats[0], floats[1]);
  out[0] = __builtin_ipu_f32v2gina(float2{0, 0}, 0)[0];  // finds uninitialised: the accumulators
} };

SIX(SameWord) { void compute(unsigned id) {
  out[BUG ? 0 : id] = id;  // finds race: index 0 of field 'out'
} };
SIX(NeighbouringHalves) { void compute(unsigned id) {
  halves[BUG ? id : 2 * id] = id;  // finds race: rewrites its whole word
} };
SIX(NeighbouringBytes) { void compute(unsigned id) {
  for (unsigned i = BUG ? id : 4 * id; i < n; i += BUG ? 6 : 24)
    flags[i] = 1;  // finds race: field 'flags'
} };
SIX(SharedSum) { void compute(unsigned id) {
  both[BUG ? 0 : id] += in[id];  // finds race: field 'both'
} };
SIX(VolatileIsNoLock) { void compute(unsigned id) {
  volatile int *counter = &both[BUG ? 0 : id];
  for (unsigned i = 0; i < n; ++i) *counter += 1;  // finds race: field 'both'
} };
SIX(SharedGlobal) { void compute(unsigned id) {
  if (BUG || id == 2) total += in[id];  // finds race: global 'total'
} };
SIX(SharedMember) { void compute(unsigned id) {
  if (BUG || id == 0) n = id + in[0];  // finds race: worker
} };
SIX(InPlaceShift) { void compute(unsigned id) {
  for (unsigned i = 2 * id; i < 2 * id + 2 && i + 1 < n; ++i)
    (BUG ? &both[0] : &out[0])[i] = both[i + 1];  // finds race: field 'both'
} };
SIX(LongApart) { void compute(unsigned id) {
  for (unsigned i = 0; id == 1 && i < 5000; ++i) asm volatile("nop");
  if (id < 2) out[BUG ? 0 : id] = 1;  // finds race: worker 1
} };
SIX(FlagBeforeData) { void compute(unsigned id) {
  volatile int *flag = &both[0], *data = &both[1];
  if (id == 0) BUG ? (*flag = -1, *data = 7) : (*data = 7, *flag = -1);
  if (id == 0) return;
  while (*flag != -1) {}
  for (unsigned i = 0; i < 500; ++i) asm volatile("nop");
  out[id] = *data;  // finds race: index 1 of field 'both'
} };
