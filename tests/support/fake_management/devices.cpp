// Queries and setters. No two fields have the same value, and each depends on every argument.
#include <cstdlib>
#include <vector>

#include "fake.h"

static std::string uuid_of(int id) {
  std::string text = id < GPUS ? "GPU-" : "MIG-";
  for (int byte = 0; byte < 16; ++byte) {
    text += byte == 4 || byte == 6 || byte == 8 || byte == 10 ? "-0" : "0";
    text += char('1' + id);
  }
  return text;
}

static int by_uuid(const char* uuid, Device* out) {
  for (int id = 0; id < DEVICES; ++id)
    if (uuid_of(id) == uuid || uuid_of(id).substr(4) == uuid) return *out = device(id), OK;
  return NOT_FOUND;
}

// NVML's lists: a count of 0 asks for the count.
template <class T>
static int give(const std::vector<T>& items, u32* count, T* out, Status when_asked) {
  u32 room = *count;
  *count = items.size();
  if (room < items.size()) return room ? INSUFFICIENT_SIZE : when_asked;
  for (const T& item : items) *out++ = item;
  return OK;
}

// The machine.
FAKE(nvmlInit_v2, (), ())
FAKE(nvmlShutdown, (), ())
FAKE(nvmlSystemGetDriverVersion, (char* out, u32 size), (), snprintf(out, size, "580.65.06"))
FAKE(nvmlSystemGetNVMLVersion, (char* out, u32 size), (), snprintf(out, size, "13.580.65.07"))
FAKE(nvmlSystemGetCudaDriverVersion, (int* out), (), *out = 13020)
struct Branch { u32 version; char text[80]; };
FAKE(nvmlSystemGetDriverBranch, (Branch* out, u32), (), VERSION(out, 84); strcpy(out->text, "r580_00"))
FAKE(nvmlSystemGetProcessName, (u32 pid, char* out, u32 size), (pid), snprintf(out, size, "/bin/job%u", pid))
FAKE(nvmlSystemGetTopologyGpuSet, (u32 cpu, u32* count, Device* out), (cpu),
     return give(cpu < 2 ? std::vector{device(1 - cpu)} : std::vector<Device>{}, count, out, OK))

// Finding a device.
FAKE(nvmlDeviceGetCount_v2, (u32* out), (), *out = ANSWER(GPUS))
FAKE(nvmlDeviceGetHandleByIndex_v2, (u32 index, Device* out), (index),
     if (index >= GPUS) return INVALID_ARGUMENT;
     *out = device(index))
FAKE(nvmlDeviceGetHandleByUUID, (const char* uuid, Device* out), (uuid), return by_uuid(uuid, out))
FAKE(nvmlDeviceGetHandleByPciBusId_v2, (const char* id, Device* out), (id),
     u32 domain, bus, slot;
     if (sscanf(id, "%x:%x:%x", &domain, &bus, &slot) != 3) return INVALID_ARGUMENT;
     if (domain != 1 || bus - 0x3a >= GPUS || slot != 4) return NOT_FOUND;
     *out = device(bus - 0x3a))

// Identity and modes.
FAKE(nvmlDeviceGetUUID, (Device d, char* out, u32 size), (d), snprintf(out, size, "%s", uuid_of(d->id).c_str()))
TEXT(nvmlDeviceGetName, "Fake %d")
TEXT(nvmlDeviceGetSerial, "serial-%d")
NUMBER(nvmlDeviceGetIndex, d->id)
NUMBER(nvmlDeviceGetBrand, 14)
NUMBER(nvmlDeviceGetArchitecture, 9 - 2 * (d->id > 0))
NUMBER(nvmlDeviceGetModuleId, 110 + d->id)
NUMBER(nvmlDeviceGetMinorNumber, 120 + d->id)
NUMBER(nvmlDeviceGetNumaNodeId, 130 + d->id)
NUMBER(nvmlDeviceGetC2cModeInfoV, d->id)
NUMBER(nvmlDeviceGetPersistenceMode, !d->id)
NUMBER(nvmlDeviceGetDisplayMode, !d->id)
NUMBER(nvmlDeviceGetDisplayActive, d->id)
FAKE(nvmlDeviceSetPersistenceMode, (Device d, u32 mode), (d, mode))
FAKE(nvmlDeviceGetCudaComputeCapability, (Device d, int* major, int* minor), (d), *major = 9 - d->id, *minor = 0)
FAKE(nvmlDeviceGetAddressingMode, (Device d, u32* out), (d), VERSION(out, 8); out[1] = ANSWER(1 + d->id))
FAKE(nvmlDeviceGetRepairStatus, (Device d, u32* out), (d), VERSION(out, 12); out[1] = !d->id, out[2] = d->id)
struct Attributes { u32 counts[8]; u64 memory; };
FAKE(nvmlDeviceGetAttributes_v2, (Device d, Attributes* out), (d),
     *out = {{141, 142, 143, 144, 145, 146, 147, 148}, 149u + d->id})

// Memory and load.
struct Memory { u32 version; u64 total, reserved, free, used; };
FAKE(nvmlDeviceGetMemoryInfo_v2, (Device d, Memory* out), (d),
     if (out->version != (40 | 2 << 24)) return VERSION_MISMATCH;
     u64 used = (5ull + d->id) << 30;
     *out = {out->version, 80ull << 30, 1 << 30, (79ull << 30) - used, used})
FAKE(nvmlDeviceGetBAR1MemoryInfo, (Device d, u64* out), (d), out[0] = 1ull << 37, out[1] = 161, out[2] = 162)
FAKE(nvmlDeviceGetUtilizationRates, (Device d, u32* out), (d), out[0] = 71 + d->id, out[1] = 31 + d->id)
struct Process { u32 pid; u64 memory; u32 gpu_instance, compute_instance; };
FAKE(nvmlDeviceGetComputeRunningProcesses_v3, (Device d, u32* count, Process* out), (d),
     std::vector<Process> all;
     for (u32 n = 0, many = ANSWER(2); n < many; ++n)
       all.push_back({4001 + n, (5ull + n) << 30, d->id ? 11 + n : ~0u, d->id ? 21 + n : ~0u});
     return give(all, count, out, INSUFFICIENT_SIZE))

// Clocks and performance states.
FAKE(nvmlDeviceGetClock, (Device d, u32 type, u32 id, u32* out), (d, type, id), *out = 1000 + 100 * type + 10 * id + d->id)
NUMBER_OF(nvmlDeviceGetMaxClockInfo, 2000 + 100 * which)
NUMBER_OF(nvmlDeviceGetMaxCustomerBoostClock, 2050 + 100 * which)
FAKE(nvmlDeviceGetMinMaxClockOfPState, (Device d, u32 type, u32 state, u32* low, u32* high), (d, type, state),
     *low = 200 + 20 * type + state, *high = 3000 + 20 * type + state)
FAKE(nvmlDeviceGetClockOffsets, (Device d, int* io), (d, io[1], io[2]), VERSION(io, 24); io[3] = 40 + io[2], io[4] = -500 - io[1], io[5] = 600)
FAKE(nvmlDeviceGetAutoBoostedClocksEnabled, (Device d, u32* now, u32* usual), (d), *now = !d->id, *usual = d->id)
MASK(nvmlDeviceGetCurrentClocksEventReasons, d->id ? 0 : 0x24)
MASK(nvmlDeviceGetSupportedClocksEventReasons, 0x1ff)
NUMBER(nvmlDeviceGetPerformanceState, 2 + d->id)
FAKE(nvmlDeviceGetSupportedPerformanceStates, (Device d, u32* out, u32 bytes), (d),
     for (u32 n = 0; n < bytes / 4 && n < 16; ++n) out[n] = n < 3 ? 4 * n : 32)
FAKE(nvmlDeviceGetDynamicPstatesInfo, (Device d, u32* out), (d),
     for (u32 n = 0, *row = out + 1; n < 8; ++n, row += 4) row[0] = n < 4, row[1] = 10 + n, row[2] = 80 + n, row[3] = 50 + n)

// Temperatures, coolers and fans.
FAKE(nvmlDeviceGetTemperatureV, (Device d, int* io), (d, io[1]), VERSION(io, 12); io[2] = 61 + d->id)
FAKE(nvmlDeviceGetMarginTemperature, (Device d, int* out), (d), VERSION(out, 8); out[1] = -7)
NUMBER_OF(nvmlDeviceGetTemperatureThreshold, 90 + which)
struct Sensor { int controller, low, high, now, target; };
struct Thermal { u32 count; Sensor sensors[3]; };
FAKE(nvmlDeviceGetThermalSettings, (Device d, u32 which, Thermal* out), (d, which),
     *out = {2, {{int(ANSWER(1)), -40, 127, 55, int(answer("thermal target", 1))}, {6, -30, 117, 45, 8}}})
FAKE(nvmlDeviceGetCoolerInfo, (Device d, u32* out), (d, out[1]),
     VERSION(out, 16);
     out[2] = ANSWER(2), out[3] = answer("cooler target", 6))
NUMBER(nvmlDeviceGetNumFans, d->id ? 0 : 2)
NUMBER_OF(nvmlDeviceGetFanSpeed_v2, 33 + which)
NUMBER_OF(nvmlDeviceGetTargetFanSpeed, 43 + which)
NUMBER_OF(nvmlDeviceGetFanControlPolicy_v2, which)
FAKE(nvmlDeviceGetFanSpeedRPM, (Device d, u32* io), (d, io[1]), VERSION(io, 12); io[2] = 1700 + io[1])
FAKE(nvmlDeviceGetMinMaxFanSpeed, (Device d, u32* low, u32* high), (d), *low = 23, *high = 99)
FAKE(nvmlDeviceSetFanSpeed_v2, (Device d, u32 fan, u32 speed), (d, fan, speed))
FAKE(nvmlDeviceSetDefaultFanSpeed_v2, (Device d, u32 fan), (d, fan))

// The InfoROM.
FAKE(nvmlDeviceGetInforomVersion, (Device d, u32 which, char* out, u32 size), (d, which), snprintf(out, size, "object-%u", which))
TEXT(nvmlDeviceGetInforomImageVersion, "image-%d")
TEXT(nvmlDeviceGetBoardPartNumber, "part-%d")
NUMBER(nvmlDeviceGetInforomConfigurationChecksum, 0xfedcba98)
FAKE(nvmlDeviceValidateInforom, (Device d), (d))
FAKE(nvmlDeviceGetLastBBXFlushTime, (Device d, u64* start, u64* duration), (d), *start = 1ull << 40, *duration = 171)

// PCI.
struct Pci { u32 version, domain, bus, slot, id, subsystem, base_class, sub_class; char text[32]; };
FAKE(nvmlDeviceGetPciInfoExt, (Device d, Pci* out), (d),
     VERSION(out, 64);
     *out = {out->version, 1, 0x3au + d->id, 4, 0x233010de, 0x16c110de, 3, 2};
     sprintf(out->text, "00000001:%02X:04.0", out->bus))
struct PlainPci { char legacy[16]; u32 domain, bus, slot, id, subsystem; char text[32]; };
FAKE(nvmlDeviceGetPciInfo_v3, (Device d, PlainPci* out), (d),
     *out = {"", 1, 0x3au + d->id, 4, 0x233010de, 0x16c110de};
     sprintf(out->text, "00000001:%02X:04.0", out->bus))
NUMBER(nvmlDeviceGetMaxPcieLinkGeneration, 181)
NUMBER(nvmlDeviceGetGpuMaxPcieLinkGeneration, 182)
NUMBER(nvmlDeviceGetMaxPcieLinkWidth, 183)
NUMBER(nvmlDeviceGetCurrPcieLinkGeneration, 184)
NUMBER(nvmlDeviceGetCurrPcieLinkWidth, 185)
NUMBER(nvmlDeviceGetPcieReplayCounter, 186)
NUMBER_OF(nvmlDeviceGetPcieThroughput, 187 + which)

// Links, topology and affinity.
NUMBER_OF(nvmlDeviceGetNvLinkState, which != 1)
NUMBER_OF(nvmlDeviceGetNvLinkVersion, 5 + which)
FAKE(nvmlDeviceGetTopologyCommonAncestor, (Device a, Device b, u32* out), (a, b), *out = ANSWER(a == b ? 0 : 30))
FAKE(nvmlDeviceGetP2PStatus, (Device a, Device b, u32 which, u32* out), (a, b, which), *out = ANSWER(which))
FAKE(nvmlDeviceGetTopologyNearestGpus, (Device d, u32 level, u32* count, Device* out), (d, level),
     return give(level >= 30 ? std::vector{device(!d->id)} : std::vector<Device>{}, count, out, OK))
FAKE(nvmlDeviceGetMemoryAffinity, (Device d, u32 size, u64* out, u32 scope), (d, scope),
     memset(out, 0, 8 * size), out[0] = 2 << scope)
FAKE(nvmlDeviceGetCpuAffinityWithinScope, (Device d, u32 size, u64* out, u32 scope), (d, scope),
     memset(out, 0, 8 * size), out[0] = 0x30 << scope;
     if (size > 1) out[1] = ANSWER(0))
FAKE(nvmlDeviceSetCpuAffinity, (Device d), (d))
FAKE(nvmlDeviceClearCpuAffinity, (Device d), (d))

// MIG.
NUMBER(nvmlDeviceIsMigDeviceHandle, d->id >= GPUS)
NUMBER(nvmlDeviceGetMaxMigDeviceCount, d->id == 1 ? 3 : 0)
FAKE(nvmlDeviceGetMigMode, (Device d, u32* now, u32* pending), (d), *now = d->id == 1, *pending = d->id == 0)
FAKE(nvmlDeviceSetMigMode, (Device d, u32 mode, u32* activation), (d, mode), *activation = ANSWER(OK))
FAKE(nvmlDeviceGetMigDeviceHandleByIndex, (Device d, u32 slot, Device* out), (d, slot),
     if (d->id != 1 || slot > 2) return INVALID_ARGUMENT;
     if (slot == 1) return NOT_FOUND;
     *out = device(2 + slot / 2))
FAKE(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, (Device d, Device* out), (d),
     if (d->id < GPUS) return INVALID_ARGUMENT;
     *out = device(1))

// Fields. The type of one is its ID modulo 7, field 13 is not supported, and 14 is passed over.
struct Field {
  u32 id, scope;
  long long timestamp, latency;
  u32 type, status;
  union { double real; int i32; u32 n32; u64 n64; long long i64; unsigned short n16; };
};
static std::string named(int count, Field* fields) {
  std::string text;
  for (int n = 0; n < count; ++n) text += (n ? "," : "") + std::to_string(fields[n].id) + ":" + std::to_string(fields[n].scope);
  return text;
}
static void fill(Field& field) {
  constexpr u32 LINK_COUNT = 91;
  if (field.id == 14) return;
  int base = 100 * field.id + field.scope;
  field.timestamp = (1ll << 50) + field.id, field.latency = 7 + field.id;
  field.type = field.id % 7, field.n64 = ~0ull;
  field.status = answer("field status", field.id == 13 ? NOT_SUPPORTED : OK);
  if (field.id == LINK_COUNT) return void((field.type = 1, field.n32 = 3));
  switch (field.type) {
    case 0: field.real = base + 0.5; break;
    case 1: field.n32 = (1u << 31) + base; break;
    case 2: field.n64 = (1ull << 40) + base; break;
    case 3: field.n64 = (1ull << 63) + base; break;
    case 4: field.i64 = -(1ll << 40) - base; break;
    case 5: field.i32 = -base; break;
    case 6: field.n16 = (1 << 15) + base; break;
  }
}
FAKE(nvmlDeviceGetFieldValues, (Device d, int count, Field* fields), (d, named(count, fields).c_str()),
     if (count < 1) return INVALID_ARGUMENT;
     for (int n = 0; n < count; ++n) fill(fields[n]))
FAKE(nvmlDeviceClearFieldValues, (Device d, int count, Field* fields), (d, named(count, fields).c_str()),
     for (int n = 0; n < count; ++n) fields[n].status = answer("field status", OK))

// Events. A device always has one ready, unless a test makes the wait fail.
struct Set { Device device; u32 taken; };
struct Event { Device device; u64 type, data; u32 gpu_instance, compute_instance; };
MASK(nvmlDeviceGetSupportedEventTypes, 0x11c)
FAKE(nvmlEventSetCreate, (Set** out), (), *out = new Set{})
FAKE(nvmlEventSetFree, (Set* set), (), delete set)
FAKE(nvmlDeviceRegisterEvents, (Device d, u64 types, Set* set), (d, types), set->device = d)
FAKE(nvmlEventSetWait_v2, (Set* set, Event* out, u32 timeout), (timeout), *out = {set->device, u64(ANSWER(8)), 79, 191, 192})

struct SetRequest { u32 version; Set* set; };
struct Registration { u32 version; u64 types; Set* set; };
struct SystemEvent { u64 type; u32 gpu; };
struct Wait { u32 version, timeout; Set* set; SystemEvent* events; u32 room, count; };
FAKE(nvmlSystemEventSetCreate, (SetRequest* request), (), VERSION(request, 16); request->set = new Set{})
FAKE(nvmlSystemEventSetFree, (SetRequest* request), (), VERSION(request, 16); delete request->set)
FAKE(nvmlSystemRegisterEvents, (Registration* request), (request->types), VERSION(request, 24))
FAKE(nvmlSystemEventSetWait, (Wait* request), (request->timeout, request->room),
     VERSION(request, 32);
     u32& n = request->set->taken;
     if (request->timeout) n = 0;  // Two more come whenever there is time for them.
     if (n == 2) return TIMEOUT;
     for (request->count = 0; request->count < request->room && n < 2; ++n)
       request->events[request->count++] = {1 + n, 0x13a04 + (n << 8)})
