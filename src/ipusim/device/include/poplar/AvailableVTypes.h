// The optional field layouts that Mk2 has. Its addresses are too wide for SCALED_PTR32, SCALED_PTR64 and
// DELTAN, so their macros stay undefined.
#pragma once

#define VECTOR_AVAIL_SHORT_SPAN 1
#define VECTOR_AVAIL_SCALED_PTR128 1
#define VECTORLIST_AVAIL_DELTANELEMENTS 1
