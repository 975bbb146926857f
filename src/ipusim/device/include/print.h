// printf and its relatives. The text is collected by the host, tile by tile.
#pragma once
#include <stdio.h>
