/* Exits with objects and containers that are lost, indirectly lost and reachable. */
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <vector>

#define APART __attribute__((noinline))

namespace
{

struct Layer {
    std::vector<float> weights = std::vector<float>(300);
    std::string name = std::string(40, 'w');
    std::shared_ptr<Layer> next;
};

class Counted
{
    char bytes[50] = {};

  public:
    ~Counted()
    {
        explicit_bzero(bytes, sizeof(bytes));
    }
};

std::map<int, std::string> *volatile registry;
Counted *volatile counted;
void *volatile last;

APART void keep_some()
{
    registry = new std::map<int, std::string>;
    for (int i = 0; i < 20; i++)
        (*registry)[i] = std::string(70, 'r');
    /* The array's length comes first, so this points into the block. */
    counted = new Counted[3];
}

APART void lose_some()
{
    for (int i = 0; i < 3; i++)
        last = new Layer;
    last = new int[25]();
    last = new std::vector<std::string>(4, std::string(90, 's'));

    auto first = std::make_shared<Layer>();
    first->next = std::make_shared<Layer>();
    first->next->next = first;

    for (int i = 0; i < 100; i++)
        last = std::make_unique<Layer>().get();
    last = nullptr;
}

APART void wipe_stack()
{
    char below[16384];

    explicit_bzero(below, sizeof(below));
}

} // namespace

int main()
{
    keep_some();
    lose_some();
    wipe_stack();
}
