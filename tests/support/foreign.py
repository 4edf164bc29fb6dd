"""What another library might hand over."""

from cuda.bindings import driver

from cuda.core._utils.cuda_utils import handle_return

NON_BLOCKING = 1


class RawStream:
    """A stream whose owner destroys it on `close`, whoever still refers to this object."""

    def __init__(self):
        self.address = int(handle_return(driver.cuStreamCreate(NON_BLOCKING)))

    def __cuda_stream__(self):
        return 0, self.address

    def sync(self):
        handle_return(driver.cuStreamSynchronize(self.address))

    def close(self):
        handle_return(driver.cuStreamDestroy(self.address))
