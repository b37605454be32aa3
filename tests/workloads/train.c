/* A small training job with one bug: record_loss() leaks a device buffer in every step. */
#include "../standin/include/acl.h"
#include "../standin/include/mstx.h"
#include "../standin/include/rt.h"

#include <stdio.h>
#include <stdlib.h>

#define MIB ((size_t)1 << 20)
#define DEVICE 0
#define LAYERS 4
#define STEPS 20

struct layer {
    void *weights, *gradients, *activations;
};

struct model {
    struct layer layers[LAYERS];
    void *staging; /* pinned host memory that batches are copied through */
};

static void check(int status)
{
    if (status != ACL_SUCCESS) {
        fprintf(stderr, "train: a call failed with status %d\n", status);
        exit(EXIT_FAILURE);
    }
}

static void launch(const char *kernel, void *input, void *output)
{
    void *args[] = {input, output};

    check(rtKernelLaunch(kernel, 8, args, sizeof(args), NULL, NULL));
}

static void load_model(struct model *model)
{
    for (struct layer *layer = model->layers; layer < model->layers + LAYERS; layer++) {
        check(aclrtMallocAlign32(&layer->weights, 8 * MIB, ACL_MEM_MALLOC_HUGE_FIRST));
        check(aclrtMallocAlign32(&layer->gradients, 8 * MIB, ACL_MEM_MALLOC_HUGE_FIRST));
    }
    check(aclrtMallocHost(&model->staging, 2 * MIB));
}

static void unload_model(struct model *model)
{
    for (struct layer *layer = model->layers; layer < model->layers + LAYERS; layer++) {
        check(aclrtFree(layer->weights));
        check(aclrtFree(layer->gradients));
    }
    check(aclrtFreeHost(model->staging));
}

static void *load_batch(const struct model *model)
{
    void *batch;

    check(aclrtMallocAlign32(&batch, 2 * MIB, ACL_MEM_MALLOC_HUGE_FIRST));
    launch("Decode", model->staging, batch);
    return batch;
}

static void *forward(struct model *model, void *input)
{
    for (struct layer *layer = model->layers; layer < model->layers + LAYERS; layer++) {
        check(aclrtMallocAlign32(&layer->activations, 6 * MIB, ACL_MEM_MALLOC_HUGE_FIRST));
        launch("MatMul", input, layer->activations);
        input = layer->activations;
    }
    return input;
}

static void record_loss(void *logits)
{
    void *loss; /* the bug: it is never freed */

    check(aclrtMallocAlign32(&loss, 4 * MIB, ACL_MEM_MALLOC_HUGE_FIRST));
    launch("CrossEntropy", logits, loss);
}

static void backward(struct model *model)
{
    for (int i = LAYERS - 1; i >= 0; i--) {
        struct layer *layer = &model->layers[i];
        launch("MatMulGrad", layer->activations, layer->gradients);
        launch("ApplyAdam", layer->gradients, layer->weights);
        check(aclrtFree(layer->activations));
    }
}

static void train_step(struct model *model)
{
    uint64_t range = mstxRangeStartA("step start", NULL);
    void *batch = load_batch(model);

    record_loss(forward(model, batch));
    backward(model);
    check(aclrtFree(batch));
    mstxRangeEnd(range);
}

int main(void)
{
    struct model model;

    check(aclInit(NULL));
    check(aclrtSetDevice(DEVICE));
    load_model(&model);
    mstxMarkA("model loaded", NULL);
    for (int step = 0; step < STEPS; step++)
        train_step(&model);
    unload_model(&model);
    check(aclrtResetDevice(DEVICE));
    check(aclFinalize());
    printf("train: finished %d steps\n", STEPS);
    return EXIT_SUCCESS;
}
