// The states of a checkpoint, for any process ID. No process is touched.
#include "fake.h"

#if CUDA_VERSION >= 12080  // Older headers have no checkpoints.

static std::map<int, CUprocessState> states;
static std::string arguments;  // Those of the last lock or restore.

static CUresult move(int pid, CUprocessState from, CUprocessState to) {
  return states[pid] == from ? (states[pid] = to, OK) : CUDA_ERROR_ILLEGAL_STATE;
}

FAKE(cuCheckpointProcessGetState, (int pid, CUprocessState* state)) { return *state = states[pid], OK; }
FAKE(cuCheckpointProcessGetRestoreThreadId, (int pid, int* thread)) { return *thread = pid + 1, OK; }
FAKE(cuCheckpointProcessLock, (int pid, CUcheckpointLockArgs* given)) {
  arguments = std::to_string(given ? given->timeoutMs : 0);
  return move(pid, CU_PROCESS_STATE_RUNNING, CU_PROCESS_STATE_LOCKED);
}
FAKE(cuCheckpointProcessCheckpoint, (int pid, CUcheckpointCheckpointArgs*)) {
  return move(pid, CU_PROCESS_STATE_LOCKED, CU_PROCESS_STATE_CHECKPOINTED);
}
// CUcheckpointRestoreArgs, which has these members from CUDA 13.
struct Restore {
  CUuuid (*pairs)[2];
  unsigned count;
};
FAKE(cuCheckpointProcessRestore, (int pid, Restore* given)) {
  arguments.clear();
  for (unsigned n = 0; given && n < given->count; ++n)
    arguments += std::to_string(given->pairs[n][0].bytes[0]) + ">" + std::to_string(given->pairs[n][1].bytes[15]) + " ";
  return move(pid, CU_PROCESS_STATE_CHECKPOINTED, CU_PROCESS_STATE_LOCKED);
}
FAKE(cuCheckpointProcessUnlock, (int pid, CUcheckpointUnlockArgs*)) {
  return move(pid, CU_PROCESS_STATE_LOCKED, CU_PROCESS_STATE_RUNNING);
}

extern "C" const char* fake_checkpoint_arguments() { return arguments.c_str(); }
#endif
