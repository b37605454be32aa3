#include "ledger/layer.h"

#include <string.h>

static const char *const layer_names[LAYER_COUNT] = {
    [LAYER_HAL] = "hal",
    [LAYER_PTA] = "pta",
    [LAYER_PTA_WORKSPACE] = "pta_workspace",
    [LAYER_MINDSPORE] = "mindspore",
    [LAYER_ATB] = "atb",
    [LAYER_TORCH_CPU] = "torch_cpu",
    [LAYER_HEAP] = "heap",
    [LAYER_RT_POOL] = "rt_pool",
    [LAYER_CUSTOM] = "custom",
};

const char *layer_name(enum layer layer)
{
    return layer_names[layer];
}

int layer_by_name(const char *name, enum layer *layer)
{
    for (enum layer candidate = 0; candidate < LAYER_COUNT; candidate++) {
        if (!strcmp(name, layer_names[candidate])) {
            *layer = candidate;
            return 0;
        }
    }
    return -1;
}

const char *owner_module_name(uint8_t owner_module)
{
    static const char *const names[] = {
        "SLOG",        "IDEDD",
        "IDEDH",       "HCCL",
        "FMK",         "HIAIENGINE",
        "DVPP",        "RUNTIME",
        "CCE",         "HDC",
        "DRV",         "MDCFUSION",
        "MDCLOCATION", "MDCPERCEPTION",
        "MDCFSM",      "MDCCOMMON",
        "MDCMONITOR",  "MDCBSWP",
        "MDCDEFAULT",  "MDCSC",
        "MDCPNC",      "MLL",
        "DEVMM",       "KERNEL",
        "LIBMEDIA",    "CCECPU",
        "ASCENDDK",    "ROS",
        "HCCP",        "ROCE",
        "TEFUSION",    "PROFILING",
        "DP",          "APP",
        "TS",          "TSDUMP",
        "AICPU",       "LP",
        "TDT",         "FE",
        "MD",          "MB",
        "ME",          "IMU",
        "IMP",         "GE",
        "MDCFUSA",     "CAMERA",
        "ASCENDCL",    "TEEOS",
        "ISP",         "SIS",
        "HSM",         "DSS",
        "PROCMGR",     "BBOX",
        "AIVECTOR",    "TBE",
        "FV",          "MDCMAP",
        "TUNE",        "HSS",
        "FFTS",        "OP",
        "UDF",         "HICAID",
        "TSYNC",       "AUDIO",
        "TPRT",        "ASCENDCKERNEL",
        "ASYS",        "ATRACE",
        "RTC",         "SYSMONITOR",
        "AML",
    };

    return owner_module < COUNT_OF(names) ? names[owner_module] : "UNKNOWN";
}
