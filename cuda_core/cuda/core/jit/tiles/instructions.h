// The instructions that tiles use from sm_80, each alone in a function. The products' own are
// written by _instructions.py. The tests run these statements on a model of the hardware.

cc_inline bool cc_is_global(const void* place) {
  u32 is;
  asm("{ .reg .pred p; isspacep.global p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(is) : "l"(place));
  return is;
}

// Copies `bytes` and fills the rest of 16 with zeros.
cc_inline void cc_copy_async(u32 to, const void* from, u32 bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" :: "r"(to), "l"(from), "r"(bytes) : "memory");
}
cc_inline void cc_copy_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int pending> cc_inline void cc_copy_wait() { asm volatile("cp.async.wait_group %0;" :: "n"(pending) : "memory"); }

template <bool flip> cc_inline void cc_load_matrices(u32* to, u32 from) {
  if constexpr (flip)
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(from) : "memory");
  else
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(from) : "memory");
}

template <bool is_half> cc_inline u32 cc_narrow_pair(f32 low, f32 high) {
  u32 pair;
  if constexpr (is_half) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

#ifdef CC_TILES_HOPPER
cc_inline void cc_global_proxy_fence() { asm volatile("fence.proxy.async;" ::: "memory"); }

// True in one lane of a whole warp. Under this test the assembler knows that a thread is alone.
cc_inline bool cc_elect() {
  u32 is;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(is) :: "memory");
  return is;
}

cc_inline void cc_barrier_init(u32 barrier, u32 count) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" :: "r"(barrier), "r"(count) : "memory");
}
cc_inline void cc_barrier_end(u32 barrier) { asm volatile("mbarrier.inval.shared::cta.b64 [%0];" :: "r"(barrier) : "memory"); }
cc_inline void cc_barrier_arrive(u32 barrier) { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(barrier) : "memory"); }
cc_inline void cc_barrier_expect(u32 barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(barrier), "r"(bytes) : "memory");
}
// A thread that has raised never arrives. The others give up after about 17 s, and do not hang.
cc_inline void cc_barrier_wait(u32 barrier, u32 parity) {
  asm volatile(
      "{ .reg .pred p; .reg .u32 start, now;"
      " mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @p bra done;"
      " mov.u32 start, %%globaltimer_hi;"
      " again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @p bra done;"
      " mov.u32 now, %%globaltimer_hi; sub.u32 now, now, start; setp.lt.u32 p, now, 5; @p bra again;"
      " trap; done: }" :: "r"(barrier), "r"(parity) : "memory");
}

cc_inline void cc_prefetch_map(u64 map) {
  if (threadIdx.x == 0 && map) asm volatile("prefetch.tensormap [%0];" :: "l"(map));
}

// `at` has the coordinates, with the innermost first.
template <int rank> cc_inline void cc_bulk_load(u32 to, u64 map, const i32* at, u32 barrier) {
  if constexpr (rank == 2)
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4}], [%2];" :: "r"(to), "l"(map), "r"(barrier), "r"(at[0]), "r"(at[1]) : "memory");
  else if constexpr (rank == 3)
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5}], [%2];" :: "r"(to), "l"(map), "r"(barrier), "r"(at[0]), "r"(at[1]), "r"(at[2]) : "memory");
  else if constexpr (rank == 4)
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5, %6}], [%2];" :: "r"(to), "l"(map), "r"(barrier), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]) : "memory");
  else
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5, %6, %7}], [%2];" :: "r"(to), "l"(map), "r"(barrier), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]) : "memory");
}
template <int rank> cc_inline void cc_bulk_store(u64 map, const i32* at, u32 from) {
  if constexpr (rank == 2)
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%2, %3}], [%1];" :: "l"(map), "r"(from), "r"(at[0]), "r"(at[1]) : "memory");
  else if constexpr (rank == 3)
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%2, %3, %4}], [%1];" :: "l"(map), "r"(from), "r"(at[0]), "r"(at[1]), "r"(at[2]) : "memory");
  else if constexpr (rank == 4)
    asm volatile("cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%2, %3, %4, %5}], [%1];" :: "l"(map), "r"(from), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]) : "memory");
  else
    asm volatile("cp.async.bulk.tensor.5d.global.shared::cta.bulk_group [%0, {%2, %3, %4, %5, %6}], [%1];" :: "l"(map), "r"(from), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]) : "memory");
}
cc_inline void cc_bulk_commit() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }
template <int pending> cc_inline void cc_bulk_wait_read() { asm volatile("cp.async.bulk.wait_group.read %0;" :: "n"(pending) : "memory"); }

cc_inline void cc_group_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
cc_inline void cc_group_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int pending> cc_inline void cc_group_wait() { asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(pending) : "memory"); }
// The compiler cannot see that a product goes on after its statement. It moves no use past these.
cc_inline void cc_pin(f32& x) { asm volatile("" : "+f"(x) :: "memory"); }
cc_inline void cc_pin(i32& x) { asm volatile("" : "+r"(x) :: "memory"); }
cc_inline void cc_pin(const u32& x) { asm volatile("" :: "r"(x) : "memory"); }
#endif
