{"no-media-program",
 "this build of advisor reads no audio or video, since FFmpeg 5.1 and libsndfile were missing. Run "
 "tools/install-packages media and build it again, or have your own loader timed: --loader "
 "FILE.py:FUNC."},
{"no-media-libraries",
 "reading audio and video needs the libraries of FFmpeg and libsndfile that advisor was built with. "
 "On Debian or Ubuntu, install ffmpeg and libsndfile1.{output}"},
{"media-unreadable", "unreadable: {cause}"},
{"media-without-stream", "it holds no audio and no video"},
{"unreal-media", "its header claims {cause}, which cannot be real"},
{"segment-past-the-end", "a segment starts after the end of the recording"},
{"other-kind-of-media", "{kind} among files of {usual}"},
{"no-clip-decodes", "no file of {name} can be decoded, such as {path} ({reason}). Copy the data again."},
{"timing-clips", "timing: {clips:#clip}"},
{"clips-timed", "{timings} timings of your {kind}, through {loader}'s fitted costs"},
{"media-probe-rough",
 "{clips:#clip} could be timed within the limit, so the CPU time is good to about {percent:.0f}%. "
 "Raise --time-limit."},
{"media-not-timed", "the profile has no timing of its {kind}. Probe the data again, with --data."},
{"loader-for-other-data",
 "the {loader} loader reads {takes}, and {dataset} is {kind}. Leave --loader out, or give one of "
 "these: {suitable:or}."},
{"clip-without-media",
 "{setting:flag} describes a clip of {what}, and --data names none. Leave it out."},
{"one-image-of-several",
 "{model} takes one image, and a sample has {images:.3g}. The input is priced for all of them, and "
 "the GPU for one pass of the model. If it sees them all, give --model FILE.py:FUNC with the whole "
 "sample as its input."},
{"caution-converting",
 "{side:?H.264 with a short side of {side} and a key frame each second|16-bit WAV at {rate} Hz} "
 "takes {hours:hours} of one core and {bytes:bytes}{side:?, and can cost accuracy}"},
{"change-convert", "converting the files once"},
{"needs-gpu-video",
 "{placement} needs a pipeline such as DALI's, or torchcodec on CUDA. A GPU's rate on {codec} rests "
 "on NVIDIA's figures and on an assumption, and no run has checked it."},
