/* A frame whose name has to be demangled. */
extern "C" {
#include "job.h"
}

namespace engine
{

template <typename Element> struct Tensor {
    OWN_FRAME long reserve(unsigned long count)
    {
        return KEEP(count * sizeof(Element));
    }
};

} // namespace engine

long keep_in_cxx(unsigned long size)
{
    return engine::Tensor<float>().reserve(size / sizeof(float));
}
