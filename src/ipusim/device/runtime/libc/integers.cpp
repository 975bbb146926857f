// The integer arithmetic of <stdlib.h>, and its random numbers.

struct Division {
  int quot, rem;
};
struct LongDivision {
  long long quot, rem;
};

static unsigned long long random_state = 1;

extern "C" {

int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long long llabs(long long x) { return x < 0 ? -x : x; }
long long imaxabs(long long x) { return llabs(x); }
int ffs(int x) { return x ? __builtin_ctz(x) + 1 : 0; }

Division div(int x, int y) { return {x / y, x % y}; }
Division ldiv(int x, int y) { return div(x, y); }
LongDivision lldiv(long long x, long long y) { return {x / y, x % y}; }
LongDivision imaxdiv(long long x, long long y) { return lldiv(x, y); }

void srand(unsigned seed) { random_state = seed; }

// The top 31 bits of a congruential generator with Knuth's MMIX constants.
int rand() {
  random_state = random_state * 6364136223846793005ull + 1442695040888963407ull;
  return random_state >> 33;
}

}
