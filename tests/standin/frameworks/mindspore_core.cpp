/* One of MindSpore's many libraries that have no pool. */
extern "C" const char *MindSporeVersion()
{
    return "stand-in";
}
