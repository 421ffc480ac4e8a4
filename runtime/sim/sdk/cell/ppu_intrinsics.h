/* The PPE's barriers and time base, as the simulator implements them. */
#ifndef WEFT_PPU_INTRINSICS_H
#define WEFT_PPU_INTRINSICS_H

unsigned long long sim_ppu_timebase(void);

#define __sync() __sync_synchronize()
#define __lwsync() __sync_synchronize()
#define __isync() __sync_synchronize()
#define __eieio() __sync_synchronize()
#define __mftb() sim_ppu_timebase()
#define __dcbt(address) __builtin_prefetch(address)

#endif
