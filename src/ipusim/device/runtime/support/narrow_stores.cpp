// The routines that objects from popc call to store less than a word. Our own compiler merges in place.

extern "C" {

void __st8(unsigned char *address, unsigned value) { *address = value; }
void __st16(unsigned short *address, unsigned value) { *address = value; }
void __st16f(__fp16 *address, __fp16 value) { *address = value; }
void __st32_align1(void *address, unsigned value) { __builtin_memcpy(address, &value, 4); }
void __st16_misaligned(void *address, unsigned value) { __builtin_memcpy(address, &value, 2); }
void __st16f_misaligned(void *address, __fp16 value) { __builtin_memcpy(address, &value, 2); }

}
