/* The least that the search for torch_npu's report function takes for that library. */
#ifdef __aarch64__
#define USE(text) adrp x0, text; add x0, x0, :lo12:text
#define CALL bl
#else
#define USE(text) lea text(%rip), %rdi
#define CALL call
#endif
#define FUNCTION(name, ...) name: .cfi_startproc; __VA_ARGS__; ret; .cfi_endproc

.text
FUNCTION(construct, USE(anchor))
FUNCTION(report, nop; CALL construct)
FUNCTION(allocate, USE(malloc_text); CALL report; CALL report)
FUNCTION(release, USE(free_text); CALL report)

.section .rodata
anchor: .asciz "torch.memory_usage"
malloc_text: .asciz "PTA CachingAllocator malloc: malloc = %zu"
free_text: .asciz "PTA CachingAllocator free: free = %zu"
