#include "atb.h"

#include <cstddef>

static_assert(sizeof(atb::Tensor) == 104 && offsetof(atb::VariantPack, outTensors) == 6784);

static const int INVALID_PARAMETER = 1, RUNTIME_ERROR = 2;

int atb::Runner::Execute(RunnerVariantPack &pack)
{
    int status = pack.outTensors.size ? work() : INVALID_PARAMETER;

    executed++;
    return status;
}

atb::OperationBase::OperationBase(std::string name, Runner runner)
    : name_(std::move(name)), runner_(std::move(runner)), pack_()
{
}

atb::OperationBase::~OperationBase() = default;

int atb::OperationBase::Execute(const VariantPack &pack, uint8_t *workspace, uint64_t size,
                                Context *context)
{
    if (size && !workspace)
        return INVALID_PARAMETER;
    pack_.inTensors = pack.inTensors;
    pack_.outTensors = pack.outTensors;
    context->executed++;
    try {
        return runner_.Execute(pack_);
    } catch (const std::exception &) {
        return RUNTIME_ERROR;
    }
}
