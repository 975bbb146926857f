// The SDK's stores of less than an aligned word, which popc's output and hand-written assembly call.
// $m0 is the address, and $m1 or $a0 the value. Our own compiler merges in place.
//
// Assembly counts on what the SDK's routines keep. __st16f changes only $m0:1 and $a0:1, and the others only
// $m0:3. Those that take an integer also run in the supervisor.
#include "routines.inc"

#define address m0
#define value m1
#define offset m2
#define word m3

LEAF __st8
  and $offset, $address, 3
  sub $address, $address, $offset
  shl $offset, $offset, 3
  and $value, $value, 0xFF
  shl $value, $value, $offset
  setzi $word, 0xFF
  shl $m2, $word, $offset
  ld32 $word, $address, $mzero, 0
  andc $word, $word, $m2
  or $word, $word, $value
  st32 $word, $address, $mzero, 0
  br $lr
END __st8

.macro STORE_HALF_WORD value word is_upper
  and \is_upper, $address, 2
  andc $address, $address, 3
  ld32 \word, $address, $mzero, 0
  brz \is_upper, 1f
  sort4x16lo \word, \word, \value
  st32 \word, $address, $mzero, 0
  br $lr
1:
  swap16 \word, \word
  sort4x16lo \word, \value, \word
  st32 \word, $address, $mzero, 0
  br $lr
.endm

LEAF __st16
  STORE_HALF_WORD $value, $word, $offset
END __st16

LEAF __st16f
  STORE_HALF_WORD $a0, $a1, $m1
END __st16f

// Puts the bits `mask` of word `index` in place from the value, which `shift` moves by `bits`.
.macro MERGE index mask shift bits
  ldconst $m2, \mask
  ld32 $word, $address, $mzero, \index
  andc $word, $word, $m2
  \shift $m2, $value, \bits
  or $word, $word, $m2
  st32 $word, $address, $mzero, \index
.endm

// Stores the bits `mask` of the value, `bytes` past the start of a word. The value has no other bits.
.macro STORE_AT bytes mask
  MERGE 0, (\mask << (8 * \bytes)) & 0xFFFFFFFF, shl, 8 * \bytes
  .if \mask >> (32 - 8 * \bytes)
    MERGE 1, \mask >> (32 - 8 * \bytes), shr, 32 - 8 * \bytes
  .endif
  br $lr
.endm

.macro STORE_ANYWHERE mask
  .if \mask == 0xFFFF
    sort4x16lo $value, $value, $mzero
  .endif
  and $offset, $address, 3
  sub $address, $address, $offset
  brnzdec $offset, 1f
  .if \mask == 0xFFFF
    MERGE 0, \mask, shl, 0
  .else
    st32 $value, $address, $mzero, 0
  .endif
  br $lr
1:
  brnzdec $offset, 2f
  STORE_AT 1, \mask
2:
  brnz $offset, 3f
  STORE_AT 2, \mask
3:
  STORE_AT 3, \mask
.endm

.irp name, __st16_misaligned, __supervisor_st16_misaligned
  LEAF \name
    STORE_ANYWHERE 0xFFFF
  END \name
.endr

.irp name, __st32_align1, __st32_align2, __supervisor_st32_align1, __supervisor_st32_align2
  LEAF \name
    STORE_ANYWHERE 0xFFFFFFFF
  END \name
.endr

LEAF __st16f_misaligned
  atom $value, $a0
  bri __st16_misaligned
END __st16f_misaligned

LEAF __st32f_align1
  atom $value, $a0
  bri __st32_align1
END __st32f_align1

LEAF __st32f_align2
  atom $value, $a0
  bri __st32_align2
END __st32f_align2
