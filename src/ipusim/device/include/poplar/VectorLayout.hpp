// How a vector field is stored in the vertex state.
#pragma once

namespace poplar {

enum class VectorLayout {
  SPAN,           // An address and a count, in two words.
  SHORT_SPAN,     // A 20-bit address and a count, in one word.
  ONE_PTR,        // An address; no size().
  SCALED_PTR32,   // The address in units of 4 bytes, in 16 bits. It reaches only part of a Mk2 tile,
  SCALED_PTR64,   // as does the address in units of 8 bytes.
  SCALED_PTR128,  // The address in units of 16 bytes, in 16 bits.
  COMPACT_PTR,    // The same as ONE_PTR on Mk2.
  NOT_A_VECTOR,   // What generic code calls the layout of a scalar. No Vector has it.
};

enum class VectorListLayout {
  DELTAN,          // Mk1 only.
  DELTANELEMENTS,  // A base address, and a table with each row's offset and count in one word.
  COMPACT_DELTAN,  // The same as DELTANELEMENTS on Mk2.
};

}  // namespace poplar
