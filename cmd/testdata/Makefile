# The fixtures of the end-to-end tests, built into OUT.
CFLAGS = -O1 -Wall -Werror
DRIVER = $(CC) $(CFLAGS) -shared -fPIC -fvisibility=hidden -o $@ standin/standin.c standin/faults.c

all: $(addprefix $(OUT)/,cldoctor icd.so direct.so underlinked.so app app-dlopen mistakes steps getenv.so)
	chmod -R a+rX $(OUT)

$(OUT)/cldoctor:
	go build -o $@ ../..
$(OUT)/icd.so:
	$(DRIVER) -ldl
$(OUT)/direct.so:
	$(DRIVER) -DDIRECT standin/direct.c -ldl
$(OUT)/underlinked.so:
	$(DRIVER) -DDIRECT -DUNDERLINKED standin/direct.c -ldl
$(OUT)/app:
	$(CC) $(CFLAGS) -o $@ app.c -lOpenCL -lpthread
$(OUT)/mistakes:
	$(CC) $(CFLAGS) -o $@ mistakes.c -lOpenCL
$(OUT)/app-dlopen:
	$(CC) $(CFLAGS) -DDLOPEN -o $@ app.c -ldl -lpthread
$(OUT)/getenv.so:
	$(CC) $(CFLAGS) -shared -fPIC -o $@ getenv.c -ldl
$(OUT)/steps:
	$(CC) $(CFLAGS) -o $@ steps.c -lOpenCL
