"""A reseller's files."""

import io

from PIL import Image

FILES = {
    "chips.csv": b"id,name,memory_gb,bandwidth_tb_s,bf16_tflops,fp8_tflops,per_node,power_w,vendor\n"
    b"z9,Zed 9,96,4,900,1800,4,500,NVIDIA\nz1,Unused chip,24,1,,,,,\n",
    "servers.csv": b"id,name,chips,max_gpus,sockets,cores_per_socket,dimm_slots,ram_max_gb,nvme_bays,code,link\n"
    b"box,Zed Box,Zed 9,4,2,64,32,4096,8,ZB-4,https://example.com/box\nother,Unused server,z1,2,,,,,,,\n",
    "parts.csv": b"id,name,kind,size,chip,code\nzcard,Zed 9 card,gpu,,z9,ZC-9\nram16,Zed DIMM,dimm,16,,ZD-16\n"
    b"idle,Unused part,other,,,\n",
    "prices.csv": b'item,unit_price,discount\nZB-4,"$20,000.00",10%\nzcard,9000,\nother,777,\n',
}
DEAL = {
    "serving": {
        "model": "meta-llama/Llama-3.1-8B-Instruct",
        "chip": "z9",
        "users": 8,
        "replicas": 1,
        "engine": {"tp": 1},
    },
    "host": {},
}


def picture(kind="PNG", size=(120, 40)):
    Image.new("RGB", size, "teal").save(content := io.BytesIO(), kind)
    return content.getvalue()


def folder_of(path, **more):
    for name, content in {**FILES, "logo.png": picture(), "reseller.txt": b"Northrack\r\n", **more}.items():
        (path / name).write_bytes(content)
    return path
