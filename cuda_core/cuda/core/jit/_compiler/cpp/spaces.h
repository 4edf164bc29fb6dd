// Address spaces and clusters. The paragraphs are chosen as those of prelude.h are.

//: cc_global_address cc_shared_address cc_cluster_address cc_constant_address cc_local_address
#ifdef CC_CPU
inline u64 cc_global_address(const void* p) { return (u64)p; }
inline u32 cc_shared_address(const void* p) { return (const char*)p - cc_cpu->shared; }
#define cc_cluster_address(p) ((u32)(u64)(p))
#define cc_constant_address cc_cluster_address
#define cc_local_address cc_cluster_address
#else
#define cc_global_address(p) ((u64)__cvta_generic_to_global(p))
#define cc_shared_address(p) ((u32)__cvta_generic_to_shared(p))
#define cc_constant_address(p) ((u32)__cvta_generic_to_constant(p))
#define cc_local_address(p) ((u32)__cvta_generic_to_local(p))
__device__ inline u32 cc_cluster_address(const void* p) { u64 at; asm("cvta.to.shared::cluster.u64 %0, %1;" : "=l"(at) : "l"(p)); return at; }
#endif

//: cc_cluster_dims cc_cluster_rank cc_cluster_sync cc_cluster_map
#ifdef CC_CPU
#define cc_cluster_dims(x, y, z)
inline i32 cc_cluster_rank() { return cc_cpu->rank; }
#define cc_cluster_sync cc_cpu_cluster_barrier
template <class T> T* cc_cluster_map(T* p, i32 rank) {
  char* first = cc_cpu->shared - cc_cpu->rank * cc_cpu->block_bytes;
  return (T*)(first + rank * cc_cpu->block_bytes + ((char*)p - first) % cc_cpu->block_bytes);
}
#else
#define cc_cluster_dims(x, y, z) __cluster_dims__(x, y, z)
__device__ inline i32 cc_cluster_rank() { i32 rank; asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank)); return rank; }
// Not the aligned form, so that threads which have returned need not come.
__device__ inline void cc_cluster_sync() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }
// Volatile, so that the compiler takes the array as one that others can reach.
template <class T> __device__ T* cc_cluster_map(T* p, i32 rank) { T* there; asm volatile("mapa.u64 %0, %1, %2;" : "=l"(there) : "l"(p), "r"(rank)); return there; }
#endif
