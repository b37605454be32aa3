/* libatb.so: operators, and the runners that they are made of. */
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#pragma GCC visibility push(default)

namespace atb
{

struct Tensor {
    int32_t dtype, format;
    int64_t dims[8];
    uint64_t dimNum;
    void *deviceData, *hostData;
    uint64_t dataSize;
};

/* A long list lies on the heap, and then the inline items mean nothing. */
struct TensorList {
    size_t capacity, size;
    Tensor storage[65];
    Tensor *heap;
};

struct VariantPack {
    TensorList inTensors, outTensors;
};

struct RunnerVariantPack {
    TensorList inTensors, outTensors;
};

struct Context {
    int executed;
};

/* `work` launches kernels, or runs a graph's runners. What it throws passes through. */
class Runner
{
  public:
    explicit Runner(std::function<int()> what) : work(std::move(what))
    {
    }
    int Execute(RunnerVariantPack &pack);

  private:
    std::function<int()> work;
    int executed = 0;
};

class OperationBase
{
  public:
    OperationBase(std::string name, Runner runner);
    virtual ~OperationBase();
    /* It catches std::exception, and nothing else. */
    virtual int Execute(const VariantPack &pack, uint8_t *workspace, uint64_t size,
                        Context *context);

  private:
    std::string name_;
    Runner runner_;
    RunnerVariantPack pack_;
};

} // namespace atb

#pragma GCC visibility pop
