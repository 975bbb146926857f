// The kernels as a program for the peers: `main KERNEL PASSES` prints the checksum.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.hpp"

static Data data;

int main(int, char **arguments) {
#define CHOOSE(name)                                                                                         \
  if (!strcmp(arguments[1], #name)) printf("%u\n", run(name, data, atoi(arguments[2])));
  KERNELS(CHOOSE)
}
