/* MindSpore's pool: first fit, in one segment that it takes at its first use. */
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#pragma GCC visibility push(default)

namespace mindspore::device
{

using DeviceMemPtr = void *;

class AbstractDynamicMemPool
{
  public:
    static const size_t SEGMENT_SIZE = 64 << 20;

    virtual ~AbstractDynamicMemPool();
    /* Null when there is no room. It throws for a stream that does not exist, which is any but 0.
     */
    virtual DeviceMemPtr AllocTensorMem(size_t size, bool persistent, bool recycle,
                                        uint32_t stream);
    virtual std::vector<DeviceMemPtr> AllocContinuousTensorMem(const std::vector<size_t> &sizes,
                                                               uint32_t stream);
    virtual void FreeTensorMem(const DeviceMemPtr &address);
    virtual bool DoFreeTensorMem(const DeviceMemPtr &address);
    virtual void FreePartTensorMems(const std::vector<DeviceMemPtr> &freed,
                                    const std::vector<DeviceMemPtr> &kept,
                                    const std::vector<size_t> &kept_sizes);
    /* As the subclass for memory profiling does, without the function above. */
    DeviceMemPtr AllocMemBuf(size_t size);

    const std::map<char *, size_t> &used_blocks() const
    {
        return blocks;
    }

  private:
    void cut(char *address);

    char *segment = nullptr;
    std::map<char *, size_t> blocks; /* in use, with their sizes */
};

} // namespace mindspore::device

#pragma GCC visibility pop
