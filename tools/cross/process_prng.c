/* A stand-in for bcryptprimitives.dll, which Wine 8 lacks. Rust's standard library loads it for this one function. */
#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T length) {
    return length <= MAXDWORD && RtlGenRandom(data, (ULONG)length);
}
